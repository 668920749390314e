"""Error consistency: Cohen's kappa between two observers' right and wrong answers.

Observers are rows, with 1 for right, 0 for wrong, a share for a tie, and NaN for no answer.
"""

import numpy as np

from attr_eval.core.draws import Uniform
from attr_eval.core.measurement import Measurement, Quantity
from attr_eval.core.metrics import rounded
from attr_eval.core.statistics import margin

KAPPA = Quantity(name="error consistency", unit="kappa", better="neither")


def kappas(first: Uniform, second: Uniform) -> Uniform:
    """For each pair, on the trials that both answered. NaN if both were always right, or wrong."""
    (right, wrong), (other_right, other_wrong) = (
        (np.nan_to_num(each), np.nan_to_num(1 - each)) for each in (first, second)
    )
    both, neither = right @ other_right.T, wrong @ other_wrong.T
    only, only_other = right @ other_wrong.T, wrong @ other_right.T
    scale = (both + only) * (only + neither) + (both + only_other) * (only_other + neither)
    with np.errstate(invalid="ignore"):
        pairs: Uniform = 2 * (both * neither - only * only_other) / scale
    return pairs


def with_group(model: Uniform, people: Uniform) -> Measurement:
    """The mean over participants."""
    [values] = kappas(model[None], people)
    known = values[~np.isnan(values)]
    left_out = {"participants with no kappa": len(values) - len(known)}
    return _measurement(known.mean() if len(known) else None, margin(known), people, left_out)


def within_group(people: Uniform) -> Measurement:
    """The mean over pairs. Pairs share people, so the interval is a jackknife's over people."""
    values = kappas(people, people)
    np.fill_diagonal(values, np.nan)
    sums, counts = np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1)
    left_out = {"pairs with no kappa": int(len(people) * (len(people) - 1) - counts.sum()) // 2}
    if not counts.any():
        return _measurement(None, None, people, left_out)
    sums, counts, spread = sums[counts > 0], counts[counts > 0], None
    if (remaining := counts.sum() - 2 * counts).all():
        spread = margin((len(sums) - 1) * (sums.sum() - 2 * sums) / remaining)
    return _measurement(sums.sum() / counts.sum(), spread, people, left_out)


def _measurement(
    mean: float | None, spread: float | None, people: Uniform, left_out: dict[str, int]
) -> Measurement:
    bounds = None
    if mean is not None and spread is not None:
        bounds = rounded(max(mean - spread, -1)), rounded(min(mean + spread, 1))
    return Measurement(
        metric=KAPPA,
        value=rounded(mean),
        bounds=bounds,
        chance=0,
        trials=int((~np.isnan(people)).any(axis=0).sum()),
        per_class={},
        left_out={why: count for why, count in left_out.items() if count},
    )
