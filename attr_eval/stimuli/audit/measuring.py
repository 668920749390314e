"""Reduce an image to the few numbers that the checks judge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from attr_eval.stimuli.pixels import (
    BACKGROUND_TOLERANCE,
    Pixels,
    Rgb,
    border_of,
    foreground,
    median_color,
    scaled_down,
)

LONGEST_SIDE = 512  # Models see less than half of this.
SAMPLES = 4000  # Of an object's pixels: enough to place a median within a level or two.
LOG_LEVELS = np.log(np.arange(3 * 256, dtype=np.float32) + 24)  # The 24 quiets the noise in black.
ROUNDING = 0.005  # A bend of one level in 200, which rounding alone can cause.
SMOOTHEST_SHARE = 0.15
# JPEG leaves ripples of up to about 40 levels beside a strong edge.
CLEAR_CONTRAST = 4 * BACKGROUND_TOLERANCE
HUE_BINS = 24
# Under these levels of 255, a pixel is too pale or too dark to have a hue.
MIN_SATURATION, MIN_VALUE = 40, 50


class Measures(NamedTuple):
    """Shares run from 0 to 1."""

    side: int  # The frame's shorter side, in pixels.
    background: str  # As #rrggbb.
    border: float  # The share of the outermost pixels that are not background.
    corners: int  # How many of the four are not background.
    touches: bool  # Whether the object reaches the frame.
    share: float  # Of the pixels, those that are not background.
    extent: float = 0  # The object's longer side over the frame's.
    area: float = 0  # The object's pixels over those of the frame, once padded to a square.
    roughness: float = 0
    color: str = "#000000"  # Of the object's lit side.


def measure(image: Image.Image, background: Rgb | None) -> Measures:
    """Without a given background, the median color of the outermost pixels stands for it."""
    image = scaled_down(image, LONGEST_SIDE, Image.Resampling.BOX)
    pixels = np.asarray(image)
    border = border_of(pixels)
    background = background or median_color(border)
    contrast = np.abs(border.astype(np.int16) - background).max(axis=1)
    mask = foreground(pixels, background)
    frame = Measures(
        side=min(image.size),
        background=_as_hex(background),
        border=round(float(np.mean(contrast > BACKGROUND_TOLERANCE)), 4),
        corners=int(mask[[0, 0, -1, -1], [0, -1, 0, -1]].sum()),
        touches=bool(contrast.max() > CLEAR_CONTRAST),
        share=float(np.count_nonzero(mask) / mask.size),
    )
    outline = Image.fromarray(mask.view(np.uint8) * 255)
    if not (box := outline.getbbox()):
        return frame
    width, height = box[2] - box[0], box[3] - box[1]
    rows, columns = slice(box[1], box[3]), slice(box[0], box[2])
    pixels, mask = pixels[rows, columns], mask[rows, columns]
    colors = pixels.reshape(-1, 3)[_sample(mask)]
    return frame._replace(
        extent=round(max(width, height) / max(image.size), 4),
        area=int(np.count_nonzero(mask)) / max(image.size) ** 2,
        roughness=round(_roughness(pixels, mask), 5),
        color=_as_hex(_main_color(colors)),
    )


def _sample(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The flat indices of marked pixels, spread evenly and no more than SAMPLES."""
    marked = np.flatnonzero(mask)
    return marked[:: len(marked) // SAMPLES + 1]


def _roughness(pixels: Pixels, mask: NDArray[np.bool_]) -> float:
    """How much brightness bends from pixel to pixel, in the calmest parts of the object.

    Keys, spokes and print make a smooth object busy too, but leave calm patches between them,
    and bumps leave none. Logarithms put dark and light paint on one scale.
    """
    brightness = pixels[..., 0].astype(np.uint16) + pixels[..., 1] + pixels[..., 2]
    judged = np.zeros_like(mask)
    judged[1:-1, 1:-1] = mask[1:-1, 1:-1]
    if not len(at := _sample(judged)):
        return ROUNDING
    down = mask.shape[1]
    steps = np.array([[1], [down], [down + 1], [down - 1]])
    before, here, after = (LOG_LEVELS[brightness.take(at + side * steps)] for side in (-1, 0, 1))
    bends = np.sort(np.abs(before + after - 2 * here).mean(axis=0))
    return ROUNDING + float(bends[: int(len(bends) * SMOOTHEST_SHARE) + 1].mean())


def _main_color(colors: Pixels) -> Rgb:
    """The lit side of the largest patch of one hue, so that trim and shadow do not count."""
    hsv = np.asarray(Image.fromarray(colors[None]).convert("HSV"))[0]
    has_hue = (hsv[:, 1] >= MIN_SATURATION) & (hsv[:, 2] >= MIN_VALUE)
    bins = hsv[:, 0].astype(np.intp) * HUE_BINS // 256
    counts = np.bincount(bins[has_hue], minlength=HUE_BINS)
    around = np.convolve(np.concatenate([counts[-1:], counts, counts[:1]]), [1, 1, 1], "valid")
    peak = around.argmax()
    patch = has_hue & ((bins - peak + 1) % HUE_BINS <= 2)
    # People name a thing by its paint sooner than by its black, white or metal parts.
    if 2 * around[peak] < np.count_nonzero(~has_hue):
        patch = ~has_hue
    by_light = colors[patch][np.argsort(hsv[patch, 2], kind="stable")]
    return median_color(by_light[len(by_light) // 2 :])


def _as_hex(color: Rgb) -> str:
    return f"#{bytes(color).hex()}"
