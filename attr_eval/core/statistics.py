"""Student's t over classes. Seeds only redraw trials, so classes are the unit of uncertainty."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtr, stdtrit

Values = Sequence[float] | NDArray[np.float64]


@cache
def t_quantile(probability: float, count: int) -> float:

    return float(stdtrit(count - 1, probability))


def standard_error(values: Values) -> float:
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))


def margin(values: Values) -> float | None:
    """Half the 95% interval of the mean. One value gives None, since 0 would read as certainty."""
    return t_quantile(0.975, len(values)) * standard_error(values) if len(values) > 1 else None


def p_of_drop(differences: Values) -> float | None:
    """The one-sided paired t-test of a mean under zero."""

    if len(differences) < 2:
        return None
    mean, error = float(np.mean(differences)), standard_error(differences)
    if error == 0:
        return 0.0 if mean < 0 else 1.0
    return float(stdtr(len(differences) - 1, mean / error))
