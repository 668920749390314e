"""The rule itself, on numbers that are made up."""

import numpy as np
import pytest
import scipy.stats
from running import ROOT
from stored import images, measurement, run_of

from attr_eval.core.case import Task
from attr_eval.core.comparison import Thresholds
from attr_eval.core.measurement import Quantity
from attr_eval.regression.baseline import Baseline
from attr_eval.regression.comparison import compare_runs
from attr_eval.results.files import read_run
from attr_eval.stimuli.design import CLASSES

TASKS = [Task("m", f"attribute{number}", "prototype") for number in range(46)]


def moved(moves):
    return measurement({name: 60 + move for name, move in zip(CLASSES, moves, strict=False)})


def baseline_of(tasks=TASKS, **more):
    return Baseline(run_of(dict.fromkeys(tasks, measurement(60)), **more), "old", Thresholds(), {})


def change(moves, tasks=TASKS):
    return baseline_of(tasks).change(tasks[0], {0: moved(moves)})


def test_few_false_alarms_and_few_missed_drops():
    rng, baseline = np.random.default_rng(0), baseline_of()

    def fails(task, shift):
        return baseline.change(task, {0: moved(rng.normal(shift, 4, 67))}).fails

    assert np.mean([any(fails(task, 0) for task in TASKS) for _ in range(300)]) <= 0.05
    assert np.mean([fails(TASKS[0], -3) for _ in range(300)]) >= 0.90


def test_the_statistics_are_those_of_a_paired_t_test():
    moves = np.random.default_rng(1).normal(-1, 4, 67)
    found, expected = change(moves), scipy.stats.ttest_rel(60 + moves, np.full(67, 60))
    assert found.p_value == pytest.approx(expected.pvalue / 2, rel=1e-4)
    low, high = expected.confidence_interval()
    assert (found.difference, found.margin) == pytest.approx(((low + high) / 2, (high - low) / 2))


def test_a_drop_of_the_size_that_could_be_missed_is_caught_nine_times_in_ten():
    rng, baseline = np.random.default_rng(2), baseline_of()
    drop = np.mean([change(rng.normal(0, 4, 67)).could_miss for _ in range(30)])
    caught = [baseline.change(TASKS[0], {0: moved(rng.normal(-drop, 4, 67))}) for _ in range(600)]
    assert np.mean([each.fails for each in caught]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("moves", "status"),
    [
        ([0] * 67, "unchanged"),
        ([-1] * 67, "unchanged"),  # Certain, but within the tolerance.
        ([-1.1] * 67, "regressed"),
        ([5] * 67, "gained"),
        ([-25, 2], "regressed"),  # Two classes prove nothing, but the mean drop is over 10.
        ([-22, 2], "unchanged"),
        ([-31] + [1] * 66, "regressed"),
        ([-30] + [0] * 66, "unchanged"),
        ([-9], "unchanged"),
        ([-10], "unchanged"),
        ([-10.1], "regressed"),
        ([40, 0, 1], "unchanged"),  # A large mean gain, whose interval includes 0.
        ([20], "unchanged"),
        ([0.5] * 67, "unchanged"),
    ],
)
def test_the_three_thresholds(moves, status):
    assert change(moves).status == status


def test_the_level_is_shared_among_the_baselines_tests_not_the_selected_ones():
    moves = [-1.2 + 4 * (-1) ** number for number in range(66)]  # t = -2.4, p = 0.009.
    assert change(moves, TASKS[:2]).fails
    assert not change(moves, TASKS).fails


def test_other_bytes_are_told_from_other_settings_and_shapes():
    def causes(settings, **apple):
        old = images("builtin").model_copy(update={"settings": {"bumps": {"height": 1}}})
        classes = {**old.classes, "apple": old.classes["apple"].model_copy(update=apple)}
        new = old.model_copy(update={"classes": classes, "settings": settings or old.settings})
        run = run_of({TASKS[0]: measurement(60)}, images={"synthetic": new})
        return " ".join(compare_runs(baseline_of(images={"synthetic": old}), run).causes)

    assert causes(None) == ""
    assert "only the bytes differ" in causes(None, content="x")
    assert causes(None, content="x", shape="x") == "Images: the shapes differ for apple."
    assert causes({"bumps": {"height": 2}}, content="x") == (
        "Images: these settings differ: bumps.height (1 → 2)."
    )


def test_a_baseline_from_before_the_variants_were_turned_says_how_to_get_its_images_back():
    old = Baseline(read_run(ROOT / "tests/verdicts/format_1.json"), "old", Thresholds(), {})
    was = old.run.images["synthetic"]
    now = was.model_copy(update={"settings": was.settings | {"variants": "turned"}})
    [cause] = compare_runs(old, old.run.model_copy(update={"images": {"synthetic": now}})).causes
    assert "the images changed" in cause
    assert 'variants = "modelled"' in cause


@pytest.mark.parametrize(
    ("metric", "new", "status", "points"),
    [
        (Quantity(name="threshold", better="lower", logarithmic=True), 21, "regressed", 4.879),
        (Quantity(name="threshold", better="lower", logarithmic=True), 10, "gained", -69.315),
        (Quantity(name="bias", better="neither"), 25, "regressed", 5),
        (Quantity(name="bias", better="neither"), 15, "regressed", -5),
        (Quantity(name="bias", better="neither"), 20.5, "unchanged", 0.5),
    ],
)
def test_a_metric_says_which_way_is_worse(metric, new, status, points):
    old = Baseline(run_of({TASKS[0]: measurement(20, metric=metric)}), "old", Thresholds(), {})
    found = old.change(TASKS[0], {0: measurement(new, metric=metric)})
    assert (found.status, found.old, found.new) == (status, 20, new)
    assert found.difference == pytest.approx(points, abs=1e-3)


def test_a_result_of_all_classes_together_is_not_compared_on_some():
    joint = Quantity(name="accuracy", joint=True)
    old = Baseline(run_of({TASKS[0]: measurement(60, metric=joint)}), "old", Thresholds(), {})
    fewer = measurement(dict.fromkeys(CLASSES[:9], 60), metric=joint)
    assert old.change(TASKS[0], {0: fewer}).status == "lost"
    assert old.change(TASKS[0], {0: measurement(60)}).status == "lost"  # Another metric.


def test_a_change_pools_its_seeds_and_names_what_moved_most():
    def seed(apple, red):
        return measurement(
            {"apple": apple, "axe": 59, "ball": 60}, {"red": (red, 50), "tan": (60, 50)}
        )

    before = measurement(
        dict.fromkeys(["apple", "axe", "ball"], 60), {"red": (60, 50), "tan": (60, 50)}
    )
    old = Baseline(run_of({TASKS[0]: before}, seeds=(0, 1)), "old", Thresholds(), {})
    found = old.change(TASKS[0], {0: seed(60, 60), 1: seed(50, 52)})
    assert list(found.moved_classes.items()) == [("apple", -5), ("axe", -1)]
    assert (found.moved_values, found.difference) == ({"red": -4}, -2)
