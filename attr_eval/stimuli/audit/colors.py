"""What the basic color words mean, and how far apart two colors feature."""

import cmath
import colorsys
import math
import statistics
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

Span = tuple[float, float]
Point = tuple[float, float, float]


class Region(NamedTuple):
    hue: Span  # In degrees; the start may be negative.
    saturation: Span
    value: Span


ANY_HUE = (0, 360)
# Neighbors overlap where either word would do. Each word covers the CSS color of its name, but for
# brown, which CSS makes a dark red.
MEANINGS = {
    "red": [Region((-18, 16), (0.5, 1), (0.25, 1))],
    "orange": [Region((13, 45), (0.45, 1), (0.66, 1))],
    "brown": [Region((8, 48), (0.2, 1), (0.15, 0.7)), Region((15, 45), (0.2, 0.55), (0.7, 0.85))],
    "yellow": [Region((42, 70), (0.25, 1), (0.55, 1))],
    "green": [Region((65, 180), (0.15, 1), (0.15, 1))],
    "blue": [Region((178, 255), (0.15, 1), (0.15, 1))],
    "purple": [Region((252, 318), (0.15, 1), (0.15, 1))],
    "pink": [Region((300, 345), (0.12, 1), (0.62, 1)), Region((-15, 15), (0.12, 0.52), (0.62, 1))],
    "gray": [Region(ANY_HUE, (0, 0.18), (0.2, 0.88))],
    "white": [Region(ANY_HUE, (0, 0.15), (0.78, 1))],
    "black": [Region(ANY_HUE, (0, 0.35), (0, 0.3)), Region(ANY_HUE, (0, 1), (0, 0.15))],
}


def _hsv(color: str) -> Point:
    return colorsys.rgb_to_hsv(*(level / 255 for level in bytes.fromhex(color[1:])))


@lru_cache(maxsize=2**14)
def words_for(color: str) -> tuple[str, ...]:
    """The basic words that fit a #rrggbb color."""
    hue, saturation, value = _hsv(color)
    return tuple(
        word
        for word, regions in MEANINGS.items()
        for hues, saturations, values in regions
        if (360 * hue - hues[0]) % 360 <= hues[1] - hues[0]
        and saturations[0] <= saturation <= saturations[1]
        and values[0] <= value <= values[1]
    )


@lru_cache(maxsize=2**14)
def point_of(color: str) -> Point:
    """A place in which distance follows hue most, and the strength of the light least.

    Vivid colors that are 30 degrees apart, such as red and orange, lie about 0.4 apart.
    """
    hue, saturation, value = _hsv(color)
    # Near black, hue and saturation are mostly noise.
    tint = cmath.rect(saturation * min(1, value / 0.25), 2 * math.pi * hue)
    return tint.real, tint.imag, value


def median_point(points: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(axis) for axis in zip(*points, strict=True)]
