"""Ridge classifiers that score each class of objects without having been fitted on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.kernel_ridge import KernelRidge

from attr_eval.core.labels import Ints, ranks
from attr_eval.core.trials import Floats

type Matrix = NDArray[np.float64]

FOLDS = 5
# Multiples of the training images' mean sum of squares in a dimension, so a layer's scale is moot.
PENALTIES = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
MIN_SUM_OF_SQUARES = 1e-12  # A class's images may all have one embedding.


def held_out_scores(vectors: Floats, classes: Ints, attributes: Sequence[Ints]) -> list[Floats]:
    """For each attribute's codes, a score for every image and value: (images, values).

    All the attributes share each product of the vectors and each factorization.
    """
    classes = ranks(classes)
    folds = Folds(_centered(vectors, classes), classes % FOLDS, attributes)
    errors = np.zeros((folds.count, len(PENALTIES), len(attributes)))
    for first in range(folds.count):
        # One fit without two folds serves both: each judges the penalties for the other's test.
        second = (first + 1) % folds.count
        for at, penalty in enumerate(PENALTIES):
            weights = folds.fit([first, second], penalty)
            errors[first, at] += folds.errors(second, weights)
            errors[second, at] += folds.errors(first, weights)

    scores = np.empty(folds.targets.shape, dtype=np.float32)
    for fold, rows in enumerate(folds.rows):
        chosen = errors[fold].argmin(axis=0)[folds.attribute_of]
        for best in np.unique(chosen):
            weights = folds.fit([fold], PENALTIES[best])[:, chosen == best]
            scores[np.ix_(rows, chosen == best)] = folds.vectors[fold] @ weights
    return [scores[:, folds.attribute_of == at] for at in range(len(attributes))]


def _centered(vectors: Floats, classes: Ints) -> Matrix:
    centered = vectors.astype(np.float64)
    for code in range(classes.max() + 1):
        centered[classes == code] -= centered[classes == code].mean(axis=0)
    return centered


class Folds:
    """Each fold's XᵀX and XᵀY. Those of any training set are their sums."""

    def __init__(self, vectors: Matrix, fold: Ints, attributes: Sequence[Ints]) -> None:
        self.dimensions = vectors.shape[1]
        if self.dimensions > len(vectors):  # A rotation, which changes no ridge classifier.
            vectors = np.linalg.qr(vectors.T, mode="r").T
        one_hot = [codes[:, None] == np.arange(codes.max() + 1) for codes in attributes]
        self.targets = np.hstack(one_hot).astype(np.float64)
        self.attribute_of = np.arange(len(one_hot)).repeat([each.shape[1] for each in one_hot])
        self.count = int(fold.max()) + 1
        self.rows = [np.flatnonzero(fold == at) for at in range(self.count)]
        self.vectors = [vectors[rows] for rows in self.rows]
        self.xx = [x.T @ x for x in self.vectors]
        self.xy = [vectors[rows].T @ self.targets[rows] for rows in self.rows]
        self.all_xx, self.all_xy = sum(self.xx[1:], self.xx[0]), sum(self.xy[1:], self.xy[0])

    def fit(self, without: Sequence[int], penalty: float) -> Matrix:
        """(dimensions, values). The vectors' mean is zero, so there is no intercept."""
        xx, xy = self.all_xx.copy(), self.all_xy.copy()
        for fold in without:
            xx -= self.xx[fold]
            xy -= self.xy[fold]
        rows = np.concatenate([it for at, it in enumerate(self.rows) if at not in without])
        alpha = penalty * max(np.trace(xx) / self.dimensions, MIN_SUM_OF_SQUARES)
        # Ridge solves (XᵀX + alpha I) w = XᵀY. Only KernelRidge takes those products ready-made.
        solver = KernelRidge(alpha=alpha, kernel="precomputed")
        weights: Matrix = solver.fit(xx, xy / _shares(self.targets[rows])).dual_coef_
        return weights

    def errors(self, fold: int, weights: Matrix) -> Matrix:
        """Each attribute's squared error on a fold."""
        targets = self.targets[self.rows[fold]]
        misses = self.vectors[fold] @ weights - (targets / _shares(targets) - 1)
        return np.bincount(self.attribute_of, np.square(misses).sum(axis=0)).astype(np.float64)


def _shares(targets: Matrix) -> Matrix:
    """Targets are divided by these, so that a rare value counts as much as a common one."""
    shares: Matrix = targets.sum(axis=0).clip(min=1) / len(targets)
    return shares
