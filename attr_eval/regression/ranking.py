"""Model against model. All get the same trials, so their classes can be compared in pairs."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from attr_eval.core.case import Task
from attr_eval.core.measurement import Quantity
from attr_eval.core.pooled import BySeed, Pooled, measurements_by_task, pool
from attr_eval.core.rows import CaseResult
from attr_eval.core.statistics import standard_error, t_quantile
from attr_eval.regression.baseline import class_moves, why_incomparable

ALPHA = 0.05  # Shared among a test's pairs (Bonferroni), so that their intervals hold together.


@dataclass(frozen=True)
class Pair:
    """The first model less the second, in the metric's points."""

    first: str
    second: str
    classes: int = 0  # None of them, if the two cannot be compared.
    difference: float | None = None
    margin: float | None = None

    @property
    def is_clear(self) -> bool:
        return self.margin is not None and abs(self.difference or 0) > self.margin


@dataclass(frozen=True)
class Standing:
    """The ranks from `best` to `worst` are those that the pairs leave open for the model."""

    model: str
    result: Pooled
    best: int
    worst: int


@dataclass(frozen=True)
class Ranking:
    test: Task  # Without a model.
    metric: Quantity
    standings: list[Standing]  # The best first, or the highest where neither way is better.
    pairs: list[Pair]


def rankings(cases: Iterable[CaseResult]) -> list[Ranking]:
    """One for each test that several models took. Different models' layers do not correspond."""
    tests: dict[tuple[Task, Quantity], dict[str, BySeed]] = defaultdict(dict)
    for task, seeds in measurements_by_task(cases).items():
        if not task.layer:
            tests[replace(task, model=""), next(iter(seeds.values())).metric][task.model] = seeds
    return [_rank(*key, models) for key, models in tests.items() if len(models) > 1]


def _rank(test: Task, metric: Quantity, models: Mapping[str, BySeed]) -> Ranking:
    sign = -1 if metric.better == "lower" else 1
    results = {model: pool(list(seeds.values())) for model, seeds in models.items()}
    order = sorted(
        results, key=lambda it: (results[it].value is None, -sign * (results[it].value or 0), it)
    )
    names = list(combinations(order, 2))
    pairs = [_pair(*both, models, results, ALPHA / len(names)) for both in names]
    # Over the classes that both have, the second of a pair may be the one that is ahead.
    wins = [
        (it.first, it.second) if sign * (it.difference or 0) > 0 else (it.second, it.first)
        for it in pairs
        if it.is_clear
    ]
    standings = [
        Standing(
            model,
            results[model],
            best=1 + sum(loser == model for _, loser in wins),
            worst=len(order) - sum(winner == model for winner, _ in wins),
        )
        for model in order
    ]
    return Ranking(test, metric, standings, pairs)


def _pair(
    first: str,
    second: str,
    models: Mapping[str, BySeed],
    results: Mapping[str, Pooled],
    level: float,
) -> Pair:
    if not (seeds := sorted(models[first].keys() & models[second].keys())):
        return Pair(first, second)
    new, old = (
        results[it] if len(seeds) == len(models[it]) else pool([models[it][at] for at in seeds])
        for it in (first, second)
    )
    if why_incomparable(old, new):
        return Pair(first, second)
    moves = list(class_moves(old, new).values())
    count, mean = len(moves), round(statistics.fmean(moves), 6)
    margin = t_quantile(1 - level / 2, count) * standard_error(moves) if count > 1 else None
    return Pair(first, second, count, mean, margin)
