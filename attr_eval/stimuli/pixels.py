"""Turn an image file into the sRGB pixels that a person sees in it."""

import io
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from attr_eval.errors import StimulusError
lazy from attr_eval.stimuli.profiles import to_srgb

Pixels = NDArray[np.uint8]
# Raise this when a file decodes to other pixels, so that no stored result outlives the change.
DECODER_VERSION = 3
Rgb = tuple[int, int, int]
WHITE = (255, 255, 255)
MAX_PIXELS = 80_000_000
MAX_PADDED_SIDE = 2048  # More than models take, and a long strip would pad to gigabytes.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
TRANSPOSITIONS = {  # By EXIF orientation.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Compression leaves a plain background a few levels off.
BACKGROUND_TOLERANCE = 12


def read_image(path: Path, at_least: int | None = None) -> Image.Image:
    """Read a file as RGB. With `at_least`, a large JPEG may come back smaller, which is faster."""
    return decode_image(read_bytes(path), str(path), at_least)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StimulusError(f"{path} cannot be read: {error.strerror}") from error


def decode_image(
    content: bytes, name: str, at_least: int | None = None, *, square: bool = False
) -> Image.Image:
    """With `square`, the image is centered on a square of its own background color."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        image = _as_srgb(_upright(image))
        image.info = {}  # Or a model's own preprocessing might turn or convert it again.
        return _padded(image) if square else image
    except Image.DecompressionBombError as error:
        raise StimulusError(f"{name} has over {MAX_PIXELS:,} pixels; scale it down") from error
    except UnidentifiedImageError as error:
        raise StimulusError(f"{name} is not an image; save it as PNG, JPEG or WebP") from error
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise StimulusError(f"{name} is damaged ({error}); save or copy it again") from error


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags back, and fails on any odd one."""
    try:
        turn = TRANSPOSITIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except IndexError, SyntaxError, TypeError, ValueError, struct.error:
        return image  # As viewers show an image whose EXIF data is unreadable.
    return image if turn is None else image.transpose(turn)


def _as_srgb(image: Image.Image) -> Image.Image:
    if image.mode in {"I", "F"}:
        raise ValueError("32-bit pixels have no fixed white; 8 or 16 bits are needed")
    profile, alpha = image.info.get("icc_profile"), None
    if image.mode.startswith("I;16"):  # Pillow would clip these to white.
        levels = np.asarray(image)
        if "transparency" in image.info:
            alpha = Image.fromarray(levels != image.info["transparency"])
        image = Image.fromarray(np.rint(levels / 257).astype(np.uint8))
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in {"L", "LA"} else "RGBA")
        alpha = image.getchannel("A")
    if image.mode not in {"L", "RGB", "CMYK"}:
        image = image.convert("L" if image.mode == "LA" else "RGB")
    if profile:
        image = to_srgb(image, profile)
    if alpha:  # Pillow would show whatever color the clear pixels hide.
        return Image.composite(image.convert("RGB"), Image.new("RGB", image.size, WHITE), alpha)
    return image.convert("RGB")


def _padded(image: Image.Image) -> Image.Image:
    if image.width == image.height:
        return image
    image = scaled_down(image, MAX_PADDED_SIDE)
    side = max(image.size)
    page = Image.new("RGB", (side, side), median_color(border_of(np.asarray(image))))
    page.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    return page


def scaled_down(
    image: Image.Image, side: int, method: Image.Resampling = Image.Resampling.BICUBIC
) -> Image.Image:
    """Like Pillow's `thumbnail`, which leaves nothing of a thin strip."""
    scale = min(1, side / max(image.size))
    width, height = (max(1, round(each * scale)) for each in image.size)
    return image.resize((width, height), method)


def border_of(pixels: Pixels) -> Pixels:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def median_color(colors: Pixels) -> Rgb:
    red, green, blue = np.sort(colors, axis=0, kind="stable")[len(colors) // 2].tolist()
    return red, green, blue


def foreground(pixels: Pixels, background: Rgb = WHITE) -> NDArray[np.bool_]:
    """Mark the pixels of an (height, width, 3) array that are not background."""
    mask = np.zeros(pixels.shape[:2], dtype=np.bool_)
    for channel, level in enumerate(background):
        differs = np.abs(np.arange(256) - level) > BACKGROUND_TOLERANCE
        mask |= differs.take(pixels[..., channel])
    return mask
