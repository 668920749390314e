"""Measure an image of a ladder from its pixels alone."""

from functools import cache

import numpy as np
from PIL import Image, ImageCms
from scipy import ndimage

from attr_eval.stimuli.pixels import Pixels, Rgb, foreground

AROUND = np.ones((3, 3), dtype=np.bool_)


@cache
def _to_lab() -> ImageCms.ImageCmsTransform:
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    flags = ImageCms.Flags.NOCACHE | ImageCms.Flags.HIGHRESPRECALC  # Threads share it.
    return ImageCms.buildTransform(*profiles, "RGB", "LAB", flags=flags)


def measure(pixels: Pixels, background: Rgb) -> dict[str, float]:
    """A number that rises with each attribute, and the share of the frame that is covered."""
    covered = foreground(pixels, background)
    if not covered.any():
        return {}
    [box] = ndimage.find_objects(covered.view(np.uint8))
    frame, pixels, covered = covered.shape[0], pixels[box], covered[box]
    inside = ndimage.binary_erosion(covered, AROUND)  # The rim is mixed with the background.
    inside = inside if inside.any() else covered
    lab = np.asarray(_to_lab().apply(Image.fromarray(pixels)))
    lightness = lab[..., 0] * np.float32(100 / 255)
    tints = lab[inside][:, 1:].view(np.int8).astype(np.float32)
    a, b = tints.mean(axis=0)
    # A part with a color of its own may be white, and must not pass for a highlight.
    painted = np.sort(lightness[inside][np.hypot(*tints.T) >= np.hypot(a, b) / 3])
    contrast = np.abs(pixels - np.array(background, dtype=np.float32)).sum(axis=2)
    cover = np.where(inside, 1, np.minimum(contrast / np.median(contrast[inside]), 1))
    height, width = (
        np.sqrt(np.cov(np.arange(len(line)), aweights=line, ddof=0) + 1 / 12)
        for line in (cover.sum(axis=1), cover.sum(axis=0))
    )
    areas = np.bincount(ndimage.label(covered, AROUND)[0][covered])
    relief = np.abs(ndimage.laplace(lightness))[inside]
    return {
        "hue": np.degrees(np.arctan2(b, a)) % 360,
        "lightness": lightness[inside].mean(),
        "saturation": np.hypot(a, b),
        "size": np.hypot(height, width) / frame,
        "elongation": height / width,
        "roughness": np.log1p(relief).mean(),  # Many small changes count for more than a few edges.
        "gloss": painted[-1 - len(painted) // 100 :].mean(),  # The lightest 1%.
        "number": (areas > areas.max() / 2).sum(),
        "area": cover.sum() / frame**2,
    }
