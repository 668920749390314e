"""Which values and classes a model gets wrong, and what it chooses instead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from attr_eval.core.pooled import Pooled
from attr_eval.report.layout import attributes_first
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import full_title, in_order
from attr_eval.results.tasks import TaskResult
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


@dataclass(frozen=True)
class Breakdown:
    """One test, with the result of each model that was measured."""

    title: str
    results: list[TaskResult]

    @property
    def values(self) -> list[str]:
        every = (value for it in self.results if it.pooled for value in it.pooled.per_value)
        return in_order(every, (*SIZES, *TEXTURES))


def breakdowns(exhibits: Sequence[Exhibit]) -> list[Breakdown]:
    """Of accuracies, and not of each layer, which would be hundreds: tables/ has those."""
    found = []
    for exhibit in attributes_first(exhibits):
        for panel in exhibit.panels.values():
            accuracies = (it for it in panel if it.pooled and it.pooled.accuracy is not None)
            if results := [it for it in accuracies if not it.task.layer]:
                found.append(Breakdown(full_title(results[0].task), results))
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
