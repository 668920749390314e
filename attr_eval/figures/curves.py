"""A measurement along an axis, such as depth or training time, with its interval as a band."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.lines import Line2D

from attr_eval.core.measurement import Measurement
from attr_eval.figures.canvas import FAINT, GRAY

CHANCE_LINE: dict[str, Any] = {"linewidth": 0.8, "linestyle": (0, (2, 2))}


@dataclass(frozen=True)
class Point:
    x: float
    value: float | None
    interval: tuple[float | None, float | None]
    chance: float | None

    @classmethod
    def of(cls, x: float, measured: Measurement) -> Self:
        return cls(x, measured.value, measured.interval or (None, None), measured.chance)


def draw_curve(axes: Axes, points: Sequence[Point], color: str, marker: str = "o") -> Line2D:
    """A missing value or bound leaves a gap."""
    x, values, low, high = np.array([(it.x, it.value, *it.interval) for it in points], float).T
    axes.fill_between(x, low, high, color=color, alpha=0.18, linewidth=0)
    return axes.plot(x, values, color=color, marker=marker, markersize=2.5, linewidth=1.1)[0]


def curve_keys() -> dict[str, Line2D]:
    """What a legend says beside the names of the curves."""
    return {
        "95% interval over classes": Line2D([], [], color=FAINT, linewidth=6),
        "true chance": Line2D([], [], color=GRAY, **CHANCE_LINE),
    }
