"""Fit a psychometric curve to two-choice answers, be they a model's or people's."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import minimize
lazy from scipy.special import ndtr

from attr_eval.core.draws import Uniform
from attr_eval.core.statistics import t_quantile

LAPSE = 0.01  # The curve ends at 99%, so that one slip at a coarse step cannot flatten it.
RISE = 0.5 - LAPSE
AT_THRESHOLD = -math.log(1 - 0.25 / RISE)
SLOPES = np.geomspace(0.4, 5, 12)
BEYOND = 8  # The fit may put a threshold this many times outside the steps. None is reported there.
GRID, RESAMPLES = 400, 1000


def share_right(steps: ArrayLike, threshold: ArrayLike, slope: ArrayLike) -> Uniform:
    """A Weibull curve, which rises from 0.5 and passes 0.75 at the threshold."""
    share: Uniform = 0.5 - RISE * np.expm1(-AT_THRESHOLD * np.divide(steps, threshold) ** slope)
    return share


class Curve(NamedTuple):
    threshold: float  # It may lie outside the steps.
    slope: float


@dataclass(frozen=True)
class Answers:
    """Weighted counts: a row for each group (a class or a person), and a column for each step."""

    steps: Uniform  # Rising, and over 0.
    right: Uniform
    wrong: Uniform

    @classmethod
    def count(
        cls, steps: ArrayLike, right: ArrayLike, groups: ArrayLike, weights: ArrayLike | None = None
    ) -> Answers:
        """From a value for each trial. `right` is from 0 to 1. Every group counts the same."""
        distinct, column = np.unique(np.asarray(steps, dtype=np.float64), return_inverse=True)
        row = np.unique(np.asarray(groups), return_inverse=True)[1]
        weight = np.ones(len(row)) if weights is None else np.asarray(weights)
        weight = weight / np.bincount(row, weight)[row]
        counts = np.zeros((2, row.max() + 1, len(distinct)))
        np.add.at(counts[0], (row, column), weight * np.asarray(right))
        np.add.at(counts[1], (row, column), weight * np.subtract(1, right))
        return cls(distinct, *counts)

    def of_group(self, row: int) -> Answers:
        shown = self.right[row] + self.wrong[row] > 0
        return Answers(self.steps[shown], self.right[[row]][:, shown], self.wrong[[row]][:, shown])

    def fit(self) -> Curve:
        """By maximum likelihood. A grid gives the start, since flat data has several optima."""
        right, wrong = self.right.mean(axis=0), self.wrong.mean(axis=0)

        def misfit(logs: Uniform) -> float:
            return -float(self._likelihood(right, wrong, *np.exp(logs)))

        grid = self._grid(GRID // 10)
        start = np.log(grid[:, self._likelihood(right, wrong, *grid[..., None]).argmax()])
        bounds = np.log([grid.min(axis=1), grid.max(axis=1)]).T
        # L-BFGS-B would wake BLAS's threads at every turn, and take eight times as long.
        inwards = np.diag(np.copysign(0.1, bounds.mean(axis=1) - start))
        options = {"initial_simplex": [start, *(start + inwards)]}
        best = minimize(misfit, start, method="Nelder-Mead", bounds=bounds, options=options)
        return Curve(*np.exp(best.x).tolist())

    def interval(self) -> tuple[float, float] | None:
        """The threshold's 95% interval, from resampled groups. None with a single group.

        The percentiles are widened as Student's t widens a normal interval, since a plain
        bootstrap of few groups is too narrow.
        """
        count = len(self.right)
        if count < 2:
            return None
        grid = self._grid(GRID)
        # A resample's log-likelihood is a weighted sum over groups, so one product fits them all.
        by_group = self._likelihood(self.right, self.wrong, *grid[..., None]).astype(np.float32)
        drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        thresholds = grid[0, (drawn.astype(np.float32) @ by_group).argmax(axis=1)]
        tail = ndtr(-math.sqrt(count / (count - 1)) * t_quantile(0.975, count))
        low, high = np.quantile(thresholds, [tail, 1 - tail])
        return float(low), float(high)

    def _grid(self, count: int) -> Uniform:
        thresholds = np.geomspace(self.steps[0] / BEYOND, self.steps[-1] * BEYOND, count)
        return np.reshape(np.meshgrid(thresholds, SLOPES, indexing="ij"), (2, -1))

    def _likelihood(
        self, right: Uniform, wrong: Uniform, threshold: ArrayLike, slope: ArrayLike
    ) -> Uniform:
        share = share_right(self.steps, threshold, slope).T
        return right @ np.log(share) + wrong @ np.log1p(-share)
