"""A metric turns scored trials into a value for each class, and their mean with its interval."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
lazy from scipy.sparse import csc_array

from attr_eval.core.draws import Uniform
from attr_eval.core.labels import Ints
from attr_eval.core.measurement import ACCURACY, Measurement, Quantity, ValueResult
from attr_eval.core.scorers import credit
from attr_eval.core.statistics import margin
from attr_eval.core.trials import Floats, Trials

DIGITS = 4


class Metric(Protocol):
    def measure(self, trials: Trials, scores: Floats) -> Measurement: ...


@dataclass(frozen=True)
class Accuracy:
    """The percentage of trials in which the target is chosen, with what was chosen instead."""

    quantity: Quantity = ACCURACY

    def measure(self, trials: Trials, scores: Floats) -> Measurement:
        shares, names = credit(scores), trials.value_names
        weights = np.ones(len(trials)) if trials.weights is None else trials.weights
        classes, target = trials.class_code, trials.values[:, 0]
        per_class = class_means(trials, 100 * shares[:, 0], weights)
        tested = np.unique(classes)
        totals = np.bincount(classes, weights)[tested]

        by_class, by_value = (int(classes.max()) + 1, len(names)), (len(names), len(names))
        asked = _table(np.ones(len(trials)), classes, target, by_class)
        won = _table(shares[:, 0], classes, target, by_class)
        chosen = _table(shares * weights[:, None], classes[:, None], trials.values, by_class)
        confused = _table(shares, trials.values, target[:, None], by_value)

        def value_result(code: int) -> ValueResult:
            """Classes count equally, as in the accuracy."""
            counts = _column(asked, code)
            accuracies = 100 * _column(won, code)[counts > 0] / counts[counts > 0]
            predicted = 100 * _column(chosen, code)[tested] / totals
            return ValueResult(
                trials=int(counts.sum()),
                accuracy=rounded(accuracies.mean()) if len(accuracies) else None,
                margin=rounded(margin(accuracies)),
                predicted=round(predicted.mean(), DIGITS),
                predicted_margin=rounded(margin(predicted)),
            )

        occurring = np.flatnonzero(asked.sum(axis=0) + chosen.sum(axis=0)).tolist()
        return mean_over_classes(
            per_class,
            metric=self.quantity,
            chance=rounded(np.mean([*class_means(trials, 100 * trials.chance, weights).values()])),
            trials=len(trials),
            per_value={names[code]: value_result(code) for code in occurring},
            confusion={
                names[code]: {names[at]: round(row[at], DIGITS) for at in row.nonzero()[0].tolist()}
                for code in np.unique(target)
                for row in [_column(confused, code)]
            },
        )


def class_means(trials: Trials, values: Uniform, weights: Uniform) -> dict[str, float]:
    """The weighted mean of a number for each trial, in each class that has any weight."""
    totals = np.bincount(trials.class_code, weights)
    sums, names = np.bincount(trials.class_code, values * weights), trials.labels.values["class"]
    return {names[code]: float(sums[code] / totals[code]) for code in np.flatnonzero(totals)}


def mean_over_classes(per_class: dict[str, float], **more: object) -> Measurement:
    """Every class counts the same. `more` are the measurement's other fields."""
    values = np.array([*per_class.values()])
    means = {"value": rounded(values.mean()), "margin": rounded(margin(values))}
    each = dict(zip(per_class, values.round(DIGITS).tolist(), strict=True))
    return Measurement.model_validate({**means, "per_class": each, **more})


def rounded(value: float | None) -> float | None:
    return None if value is None else float(round(value, DIGITS))


def _table(weights: Uniform, rows: Ints, columns: Ints, shape: tuple[int, int]) -> csc_array:
    # Sparse, since a class test's tables grow with the square of the number of classes.
    kept = weights > 0
    places = tuple(np.broadcast_to(each, kept.shape)[kept] for each in (rows, columns))
    return csc_array((weights[kept], places), shape)


def _column(table: csc_array, code: int) -> Uniform:
    entries = slice(table.indptr[code], table.indptr[code + 1])
    column = np.zeros(table.shape[0])
    column[table.indices[entries]] = table.data[entries]
    return column
