"""Turn an image file into the RGB pixels that a person sees in it."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from attr_eval.errors import StimulusError

Pixels = NDArray[np.uint8]
# Raise this when a file decodes to other pixels, so that no stored result outlives the change.
DECODER_VERSION = 1
WHITE = (255, 255, 255)
MAX_PIXELS = 80_000_000
MAX_PADDED_SIDE = 2048  # More than models take, and a long strip would pad to gigabytes.
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF")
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
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _padded(_as_rgb(image)) if square else _as_rgb(image)
    except Image.DecompressionBombError as error:
        raise StimulusError(f"{name} has over {MAX_PIXELS:,} pixels; scale it down") from error
    except UnidentifiedImageError as error:
        raise StimulusError(f"{name} is not an image; save it as PNG, JPEG or WebP") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise StimulusError(f"{name} is damaged ({error}); save or copy it again") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow would clip these to white.
        levels = np.asarray(image)
        gray = np.rint(levels / 257).astype(np.uint8)
        if "transparency" in image.info:
            gray[levels == image.info["transparency"]] = 255
        return Image.fromarray(gray).convert("RGB")
    if image.mode in {"I", "F"}:
        raise ValueError("32-bit pixels have no fixed white; 8 or 16 bits are needed")
    if image.has_transparency_data:  # Pillow would show whatever color the clear pixels hide.
        page = Image.new("RGBA", image.size, WHITE)
        return Image.alpha_composite(page, image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def _padded(image: Image.Image) -> Image.Image:
    if image.width == image.height:
        return image
    side = min(max(image.size), MAX_PADDED_SIDE)
    width, height = (max(1, round(each * side / max(image.size))) for each in image.size)
    image = image.resize((width, height))
    page = Image.new("RGB", (side, side), background_color(np.asarray(image)))
    page.paste(image, ((side - width) // 2, (side - height) // 2))
    return page


def background_color(pixels: Pixels) -> tuple[int, int, int]:
    """The median color of the outermost pixels."""
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    red, green, blue = np.median(border, axis=0).astype(int).tolist()
    return red, green, blue


def foreground(pixels: Pixels, background: tuple[int, int, int] = WHITE) -> NDArray[np.bool_]:
    """Mark the pixels of an (height, width, 3) array that are not background."""
    mask = np.zeros(pixels.shape[:2], dtype=np.bool_)
    for channel, level in enumerate(background):
        differs = np.abs(np.arange(256) - level) > BACKGROUND_TOLERANCE
        mask |= differs.take(pixels[..., channel])
    return mask
