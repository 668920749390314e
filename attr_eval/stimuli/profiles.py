"""Convert colors to sRGB, which models were trained on and the color words are defined in."""

import io
import itertools
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

MODES = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}  # By a profile's name for its color space.


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """`image` is L, RGB or CMYK. Raises ValueError if the ICC profile cannot be used."""
    try:
        transform = _transform(profile, image.mode)
    except (ImageCms.PyCMSError, OSError, TypeError) as error:
        raise ValueError("its color profile cannot be read, so its colors are unknown") from error
    return transform.apply(image) if transform else image


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if MODES.get(source.profile.xcolor_space) != mode:
        return None  # Left behind by a program that converted the pixels.
    # LittleCMS's shortcut for gray is several levels off near black.
    flags = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE
    srgb = ImageCms.createProfile("sRGB")
    transform = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=flags)
    # Profiles of sRGB itself differ in their rounding, which must not tell two copies apart.
    colors = np.array([list(itertools.product(range(0, 256, 15), repeat=3))], dtype=np.uint8)
    chart = Image.fromarray(colors).convert(mode)
    shift = np.asarray(transform.apply(chart), dtype=int) - np.asarray(chart.convert("RGB"))
    return transform if np.abs(shift).max() > 1 else None
