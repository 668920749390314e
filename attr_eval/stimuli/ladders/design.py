"""The eight ladders: their rungs, and the unit of a step between two rungs."""

from dataclasses import dataclass

# Places from 0 to 60. Unequal gaps give 28 steps from 1 to 60, with the finest near the middle.
PLACES = (0, 15, 20, 22, 23, 26, 34, 60)
TOTAL_AREA, COPY_SIZE = MATCHED = ("total area", "copy size")  # What a change of number keeps.

# What stays the same along a ladder, but for the attribute that it varies.
LIGHTNESS, CHROMA = 58.0, 32.0  # CIELCh. Every hue is inside sRGB.
EXTENT = 0.66  # The object's longer side, as a share of the frame's.


@dataclass(frozen=True)
class Ladder:
    rungs: tuple[float, ...]
    unit: str
    by_ratio: bool = False  # Then a step is the percentage by which the higher rung is higher.


def _differences(low: float, high: float, unit: str) -> Ladder:
    return Ladder(tuple(round(low + (high - low) * at / PLACES[-1], 4) for at in PLACES), unit)


def _ratios(low: float, high: float, unit: str) -> Ladder:
    rungs = (round(low * (high / low) ** (at / PLACES[-1]), 4) for at in PLACES)
    return Ladder(tuple(rungs), unit, by_ratio=True)


LADDERS = {
    "hue": _differences(0, 90, "degrees"),  # From a hue of the class's own.
    "lightness": _differences(40, 70, "L*"),
    "saturation": _differences(4, 34, "C*"),
    "size": _ratios(0.36, 0.9, "% larger"),
    "elongation": _ratios(0.75, 1.5, "% taller"),  # A factor on height over width.
    "roughness": _differences(0, 15, "‰ of extent"),
    "gloss": _differences(0, 90, "hundredths"),
    "number": Ladder((1, 2, 4, 6, 8, 9, 11, 12), "% more", by_ratio=True),
}
