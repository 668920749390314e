"""Numbers with a 95% margin, and conditions on them."""

import math
from dataclasses import dataclass

from attr_eval.core.measurement import Measurement


@dataclass(frozen=True, order=True)
class Estimate:
    value: float
    margin: float = 0

    @classmethod
    def of(cls, measurement: Measurement) -> Estimate:
        return cls(measurement.accuracy or 0, measurement.margin or 0)

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, math.hypot(self.margin, other.margin))

    def __abs__(self) -> Estimate:
        return Estimate(abs(self.value), self.margin)


@dataclass(frozen=True)
class Condition:
    text: str
    holds: bool
    within_reach: bool = False


def between(
    what: str,
    estimate: Estimate,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strictly: bool = False,
) -> Condition:
    value, margin = round(estimate.value, 6), estimate.margin
    if math.isinf(high):
        bounds = f"over {low:.3g}" if strictly else f"{low:.3g} or more"
    elif math.isinf(low):
        bounds = f"under {high:.3g}" if strictly else f"{high:.3g} or less"
    else:
        bounds = f"over {low:.3g} and under {high:.3g}" if strictly else f"{low:.3g} to {high:.3g}"
    holds = low < value < high if strictly else low <= value <= high
    return Condition(
        f"{what}: {value:.1f}, {'as claimed' if holds else 'but claimed'} {bounds}",
        holds,
        within_reach=value - margin <= high and value + margin >= low,
    )


def beats(what: str, winner: Estimate, loser: Estimate) -> Condition:
    return between(what, winner - loser, low=0, strictly=True)
