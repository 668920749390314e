"""Error analysis: which values and classes a model gets wrong, and what it chooses instead."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from attr_eval.core.pooled import Pooled
from attr_eval.report.layout import attributes_first
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import in_order, task_title
from attr_eval.stimuli.design import SIZES, TEXTURES


class Spread(NamedTuple):
    """How a model's choices are spread over the values, in percent."""

    favorite: str
    share: float  # The favorite's.
    even_share: float  # What each value would have if all had the same.
    evenness: float  # The entropy of the choices, as a share of the most that it could be.


class Confusion(NamedTuple):
    target: str
    chosen: str
    trials: float
    share: float  # Of the target's trials.


class Result(NamedTuple):
    name: str
    color: str
    pooled: Pooled


@dataclass(frozen=True)
class Breakdown:
    """One test under one protocol, with the result of each model that was measured."""

    title: str
    protocol: str
    results: list[Result]

    @property
    def values(self) -> list[str]:
        every = (value for result in self.results for value in result.pooled.per_value)
        return in_order(every, (*SIZES, *TEXTURES))

    @property
    def hardest_classes(self) -> list[str]:
        scores = defaultdict(list)
        for result in self.results:
            for name, accuracy in result.pooled.per_class.items():
                scores[name].append(accuracy)
        return sorted(scores, key=lambda name: (statistics.fmean(scores[name]), name))


def breakdowns(exhibits: Sequence[Exhibit]) -> list[Breakdown]:
    found = []
    for exhibit in attributes_first(exhibits):
        for panel in exhibit.panels.values():
            if results := [
                Result(f.name, f.color, f.pooled)
                for f in panel
                if f.pooled and f.pooled.accuracy is not None
            ]:
                found.append(Breakdown(task_title(panel[0].task), exhibit.protocol, results))
    return found


def spread(pooled: Pooled) -> Spread | None:
    """None where only one value is ever the target, as with a synonym: even would be wrong."""
    if sum(result.trials > 0 for result in pooled.per_value.values()) < 2:
        return None
    shares = {value: result.predicted for value, result in sorted(pooled.per_value.items())}
    total = sum(shares.values())
    entropy = sum(share / total * math.log(total / share) for share in shares.values() if share)
    favorite = max(shares, key=shares.__getitem__)
    evenness = 100 * entropy / math.log(len(shares))
    return Spread(favorite, shares[favorite], 100 / len(shares), evenness)


def confusions(pooled: Pooled) -> dict[tuple[str, str], Confusion]:
    """By target and choice. Pairs that never occurred are absent."""
    cells = {}
    for target, choices in sorted(pooled.confusion.items()):
        total = sum(choices.values())
        for chosen, trials in sorted(choices.items()):
            cells[target, chosen] = Confusion(target, chosen, trials, 100 * trials / total)
    return cells


def commonest_mistakes(pooled: Pooled) -> list[Confusion]:
    wrong = (cell for cell in confusions(pooled).values() if cell.target != cell.chosen)
    return sorted(wrong, key=lambda cell: -cell.share)
