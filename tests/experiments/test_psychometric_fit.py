"""The fit and its interval, on simulated answers whose true threshold is known."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

from attr_eval.experiments.thresholds.metric import Threshold
from attr_eval.experiments.thresholds.psychometric import Answers
from attr_eval.stimuli.ladders.design import PLACES

RUNGS = np.array(PLACES, dtype=float)
SAME, OTHER = np.nonzero(~np.eye(len(RUNGS), dtype=bool))


def test_a_noisy_reader_is_right_three_times_in_four_at_2_02_sigma():
    # It is right when (distractor - target) and (distractor + target - 2 probe) have the same
    # sign. The two are independent, with variances 2 and 6.
    def right(step):
        first, second = norm.cdf(step / 2**0.5), norm.cdf(step / 6**0.5)
        return first * second + (1 - first) * (1 - second)

    assert brentq(lambda step: right(step) - 0.75, 0, 9) == pytest.approx(2.02, abs=0.005)


def noisy_answers(sigma, classes, rng):
    """Each image is read once, so that a class's trials share their noise, as a model's do."""
    read = RUNGS + rng.normal(0, sigma, (classes, 2, len(RUNGS)))
    probe, candidates = read[..., SAME], read[:, ::-1]
    right = abs(probe - candidates[..., SAME]) < abs(probe - candidates[..., OTHER])
    steps = np.broadcast_to(abs(RUNGS[SAME] - RUNGS[OTHER]), right.shape)
    return steps.ravel(), right.ravel(), np.repeat(np.arange(classes), right[0].size)


@pytest.mark.parametrize(("sigma", "classes"), [(2, 23), (8, 6)])
def test_the_interval_covers_the_truth_about_95_times_in_100(sigma, classes):
    rng = np.random.default_rng(0)
    ends = [Answers.count(*noisy_answers(sigma, classes, rng)).interval() for _ in range(100)]
    assert 90 <= sum(low < 2.02 * sigma < high for low, high in ends) <= 99


def measured(right_at, groups=("a", "b"), weights=None):
    steps = np.tile(list(right_at), len(groups)).astype(float)
    right = np.tile(list(right_at.values()), len(groups))
    names = np.repeat(groups, len(right_at))
    return Threshold("mm").of_answers(steps, right, names, weights)


def test_nothing_is_reported_outside_the_steps_shown():
    never = measured({1: 0.52, 2: 0.56, 4: 0.63, 8: 0.72})
    assert (never.value, never.bounds, never.per_class) == (None, (8, None), {"a": 8, "b": 8})
    under = measured({1: 0.8, 2: 0.93, 4: 1, 8: 1})
    assert (under.value, under.bounds, under.details["reached"]) == (1, (None, 1), "under")


def test_one_group_has_a_threshold_and_no_interval():
    alone = measured({1: 0.55, 2: 0.62, 4: 0.75, 8: 0.9}, groups=["a"])
    assert (alone.value, alone.interval) == (pytest.approx(4, rel=0.05), None)


def test_a_weight_counts_as_repeated_answers():
    rng = np.random.default_rng(1)
    steps, right, groups = noisy_answers(4, 3, rng)
    times = rng.integers(1, 4, len(steps))
    repeated = Answers.count(*(np.repeat(each, times) for each in (steps, right, groups)))
    assert Answers.count(steps, right, groups, times).fit() == pytest.approx(repeated.fit(), 1e-4)


@pytest.mark.parametrize("factor", [1e-4, 1e5])
def test_the_unit_does_not_matter(factor):
    steps, right, groups = noisy_answers(4, 3, np.random.default_rng(2))
    plain, scaled = (Threshold("").of_answers(steps * it, right, groups) for it in (1, factor))
    assert [scaled.value, *scaled.bounds] == pytest.approx(
        [factor * each for each in (plain.value, *plain.bounds)], rel=1e-3
    )
