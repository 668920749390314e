import csv
import io

import numpy as np
import pytest
from running import attr_eval, run, toy
from scipy.stats import ttest_rel

from attr_eval.core.case import Task
from attr_eval.core.measurement import Quantity
from attr_eval.core.metrics import mean_over_classes
from attr_eval.core.rows import CaseResult
from attr_eval.core.run import ProtocolRecord, Run
from attr_eval.regression.ranking import rankings
from attr_eval.report.leaderboard import Leaderboard
from attr_eval.results.tasks import Results

HARD_AND_EASY = np.array([20.0, 80, 35, 65, 50, 40])
WOBBLE = np.array([1, -1, 0.5, -0.5, 0, 0])
THRESHOLD = Quantity(name="threshold", unit="degrees", better="lower", logarithmic=True)


def case(model, values, seed=0, layer="", **more):
    per_class = {f"class{at}": float(value) for at, value in enumerate(values)}
    task = Task(model, "color", "prototype", layer=layer)
    return CaseResult(
        case=task.at(seed), measurement=mean_over_classes(per_class, trials=9, **more)
    )


def ranks(*cases):
    [ranking] = rankings(cases)
    return [(it.model, it.best, it.worst) for it in ranking.standings]


def board(*cases):
    protocol = ProtocolRecord(version=2, prompt="")
    return Leaderboard.of(Results(Run(created="", commands=[], protocol=protocol, cases=cases)))


def sheet(text):
    return list(csv.DictReader(io.StringIO(text)))


THREE = [
    case("c", HARD_AND_EASY),
    case("a", HARD_AND_EASY + 5 + WOBBLE),
    case("b", HARD_AND_EASY + 0.2 - WOBBLE),
]


def test_pairing_tells_apart_what_overlapping_intervals_cannot():
    assert THREE[0].measurement.margin > 20
    assert ranks(*THREE) == [("a", 1, 1), ("b", 2, 3), ("c", 2, 3)]


def test_an_interval_is_the_paired_t_interval_at_the_level_shared_among_the_pairs():
    rows = sheet(dict(board(*THREE).files())["differences.csv"])
    assert [(it["first"], it["second"], it["told_apart"]) for it in rows] == [
        ("a", "b", "True"),
        ("a", "c", "True"),
        ("b", "c", "False"),
    ]
    expected = ttest_rel(5 + WOBBLE, 0 * WOBBLE).confidence_interval(1 - 0.05 / 3)
    found = [float(rows[1][column]) for column in ("difference", "ci_low", "ci_high")]
    assert found == pytest.approx([5, *expected], abs=1e-4)


def test_equal_models_are_rarely_told_apart_however_many():
    rng = np.random.default_rng(0)
    runs = [[case(str(it), rng.normal(50, 5, 8)) for it in range(6)] for _ in range(300)]
    false_alarms = sum(any(it.is_clear for it in rankings(cases)[0].pairs) for cases in runs)
    assert 3 <= false_alarms <= 22  # 5% is 15. Without the correction it would be over 100.


def test_only_the_seeds_and_classes_that_both_have_are_compared():
    cases = [case("a", [60, 61, 62, 0, 0]), case("a", [0] * 5, seed=1), case("b", [50, 50, 50])]
    [ranking] = rankings(cases)
    [pair] = ranking.pairs
    assert (pair.first, pair.classes, pair.difference) == ("b", 3, -11)
    assert ranks(*cases) == [("b", 2, 2), ("a", 1, 1)]


@pytest.mark.parametrize(
    "cases",
    [
        [case("a", [90, 91]), case("b", [10, 11], seed=1)],
        [case("a", [90]), case("b", [10])],
        [
            case(model, values, metric=Quantity(name="accuracy", joint=True))
            for model, values in {"a": [90, 91, 92], "b": [10, 11]}.items()
        ],
    ],
    ids=["other seeds", "one class", "a probe on other classes"],
)
def test_ranks_stay_open_without_a_paired_interval(cases):
    assert ranks(*cases) == [("a", 1, 2), ("b", 1, 2)]
    assert board(*cases).differences.rows[0][-1] != "yes"


def test_lower_thresholds_rank_first_and_differ_by_ratios():
    cases = [
        case(it, times * HARD_AND_EASY, metric=THRESHOLD) for it, times in (("a", 4), ("b", 1))
    ]
    assert ranks(*cases) == [("b", 1, 1), ("a", 2, 2)]
    [row] = sheet(dict(board(*cases).files())["differences.csv"])
    assert (row["is_ratio"], float(row["difference"])) == ("True", 0.25)


def test_one_model_and_layers_are_not_ranked():
    empty = board(THREE[0], *(case(it, HARD_AND_EASY, layer="block1") for it in "ab"))
    assert (empty.lines(), list(empty.files())) == ([], [])


def test_a_models_name_stays_text_in_a_papers_table():
    files = dict(board(case("a_&b", HARD_AND_EASY), case("c", HARD_AND_EASY + 1)).files())
    assert r"a\_\&b & c \\" in files["leaderboard.tex"]
    assert r"48.3 (2) & 49.3 (1) \\" in files["leaderboard.tex"]


def test_joined_runs_are_ranked(toy_set, tmp_path):
    for name, factory in {"sharp": "good", "blind": "color_blind"}.items():
        chosen = toy(toy_set, factory, f"{name}-color-prototype-seed0-released", name)
        assert "Ranks" not in run(tmp_path / name, *chosen).output
    done = attr_eval("report", "sharp", "blind", "--out", "both", cwd=tmp_path)
    assert "color by prototype (released): sharp 1, blind 2" in done.output
    [row] = sheet((tmp_path / "both/tables/differences.csv").read_text())
    assert float(row["ci_low"]) < 100 - 25 < float(row["ci_high"])
    assert 'id="ranks"' in (tmp_path / "both/report.html").read_text()
