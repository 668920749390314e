"""Models and simulated groups on a study's trials."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
import running
import toys
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from studies import simulate, table, write_study, wrong_on_apples

import attr_eval
from attr_eval.errors import OptionError, StimulusError
from attr_eval.experiments.study.consistency import with_group, within_group


@pytest.fixture(scope="module")
def study(toy_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, toy_set, "--attribute", "color", "--trials", 42)
    return folder


@pytest.fixture(scope="module")
def trials(study):
    return table(study / "trials.csv")


@pytest.fixture(scope="module")
def right(trials):
    """Five participants who find apples hard, and skip a tenth of the trials."""
    rng = np.random.default_rng(0)
    odds = [0.3 if row["class"] == "apple" else 0.85 for row in trials]
    return [[None if rng.random() < 0.1 else int(rng.random() < p) for p in odds] for _ in range(5)]


@pytest.fixture
def answers(tmp_path, trials, right):
    return simulate(tmp_path / "simulated.csv", trials, right)


def scored(study, answers=None, model=None):
    groups = {"simulated": answers} if answers else {}
    rows = attr_eval.evaluate(model or toys.good(), study=study, answers=groups, progress=False)
    return rows.set_index("model")


def kappa(first, second):
    pairs = [pair for pair in zip(first, second, strict=True) if None not in pair]
    return cohen_kappa_score(*zip(*pairs, strict=True))


def t_interval(values):
    return stats.ttest_1samp(values, 0).confidence_interval()


def test_a_model_is_scored_on_exactly_those_trials(study, trials):
    [row] = scored(study, model=wrong_on_apples()).itertuples()
    assert (row.experiment, row.trials, row.chance) == ("study", 42, 50)
    expected = 100 * np.mean([it["class"] != "apple" for it in trials])
    assert row.accuracy == pytest.approx(expected, abs=1e-3)


def test_a_blind_model_and_people_with_a_favorite_side_are_at_chance(study, trials, tmp_path):
    right = [[int(row["target"] == side) for row in trials] for side in ("left", "right", "left")]
    rows = scored(study, simulate(tmp_path / "a.csv", trials, right), toys.Sees(size=1, class_=1))
    assert rows["accuracy"].to_dict() == {"simulated": 50, "model": 50}


def test_words_are_for_people_and_for_models_that_read(toy_set, tmp_path):
    write_study(tmp_path, toy_set, "--mode", "textvision", "--attribute", "color,class")
    assert scored(tmp_path, model=toys.Sees(color=1, class_=1))["accuracy"].tolist() == [100, 100]
    with pytest.raises(OptionError, match="no such case"):
        scored(tmp_path, model=toys.Pixels())


def test_a_whole_run_with_people(study, trials, right, answers, tmp_path):
    named = shutil.move(answers, tmp_path / "Simulated-0.csv")
    done = running.run(
        tmp_path / "run",
        *("--study", study, "--answers", f"group={named}", "--trials"),
        *(
            "--model",
            "toy=python:studies:wrong_on_apples",
            "-k",
            "not (cvcl or dino or clip or siglip or resnext)",
        ),
        PYTHONPATH=running.TESTS / "experiments",
    )
    assert done.status == 0, done.output
    assert done.run["audit"] == []
    measured = {it["case"]["model"]: it["measurement"] for it in done.run["cases"]}
    [row] = [row for row in done.rows if row["model"] == "group"]
    each = [100 * np.mean([it for it in answers if it is not None]) for answers in right]
    assert float(row["accuracy"]) == pytest.approx(np.mean(each), abs=1e-3)
    assert (float(row["ci_low"]), float(row["ci_high"])) == pytest.approx(
        t_interval(each), abs=1e-3
    )
    skipped = sum(answers.count(None) for answers in right)
    assert measured["group"]["left_out"] == {"unanswered trials": skipped}
    assert int(row["trials"]) == 5 * 42 - skipped

    model = [int(it["class"] != "apple") for it in trials]
    kappas = [kappa(model, answers) for answers in right]
    consistency, ceiling = measured["toy"]["parts"].values()
    assert consistency["value"] == pytest.approx(np.mean(kappas), abs=1e-4)
    assert consistency["bounds"] == pytest.approx(t_interval(kappas), abs=1e-3)

    def among(people):
        return np.mean([kappa(*pair) for pair in itertools.combinations(people, 2)])

    assert ceiling["value"] == pytest.approx(among(right), abs=1e-4)
    pseudo = [5 * among(right) - 4 * among(rest) for rest in itertools.combinations(right, 4)]
    assert np.ptp(ceiling["bounds"]) == pytest.approx(np.ptp(t_interval(pseudo)), abs=1e-3)
    assert "Error consistency with group" in done.output

    scores = pd.read_parquet(done.folder / "trials.parquet")
    targets = scores[(scores["model"] == "group") & scores["is_target"]]
    assert 100 * targets["score"].mean() == pytest.approx(np.mean(each), abs=1e-3)
    written = [path.read_bytes() for path in done.folder.rglob("*") if path.is_file()]
    for content in (*written, scores.to_csv().encode(), done.output.encode()):
        assert b"simulated-" not in content.lower()


def test_kappa_is_left_out_where_nobody_errs():
    people = np.array([[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 0.0]])
    # A faultless observer has a kappa of 0 with one who errs, and none with another faultless one.
    alone, among = with_group(np.ones(4), people), within_group(people)
    assert (alone.value, alone.left_out) == (0, {"participants with no kappa": 2})
    assert (among.value, among.left_out) == (0, {"pairs with no kappa": 1})
    assert within_group(people[:1]).value is None


def test_people_get_a_threshold_on_a_ladder(tmp_path):
    weights = [0, 1, 3, 7, 12, 20, 30, 44]
    design = itertools.product(toys.CLASSES, map(str, weights), "12")
    rows = [dict(zip(("class", "weight", "variant"), each, strict=True)) for each in design]
    manifest = toys.write_set(tmp_path / "set", rows)
    arguments = ["--mode", "thresholds", "--attribute", "weight", "--trials", 200]
    trials = write_study(tmp_path / "study", manifest, *arguments)
    # Each reads all three weights with Gaussian noise of deviation 5, so the threshold is 2.02 × 5.
    shown = np.array([[row["value"], row["value"], row["distractor"]] for row in trials], float)
    probe, target, other = (shown + np.random.default_rng(0).normal(0, 5, (30, 200, 3))).T
    right = (abs(probe - target) < abs(probe - other)).T.astype(int).tolist()
    answers = simulate(tmp_path / "simulated.csv", trials, right)
    rows = scored(tmp_path / "study", answers, toys.Sees(class_=1))
    people, blind = rows.loc["simulated"], rows.loc["model"]
    assert (people["metric"], people["classes"]) == ("threshold", 4)
    assert people["ci_low"] < people["value"] < people["ci_high"]
    assert people["value"] == pytest.approx(10.1, rel=0.1)
    assert (blind["metric"], np.isnan(blind["value"])) == ("threshold", True)


@pytest.mark.parametrize(
    "resave",
    [
        lambda rows, path: rows.to_csv(path, sep=";", encoding="utf-16", index=False),
        lambda rows, path: rows.astype({"trial": float}).iloc[::-1].to_csv(path),
        lambda rows, path: rows.rename(columns=str.title).replace("left", " Left").to_csv(path),
        lambda rows, path: pd.concat([rows[:50], rows]).to_csv(path, na_rep="NA"),
        lambda rows, path: path.write_text(rows.to_csv(index=False) + "Total,4515,\n"),
        lambda rows, path: rows.dropna().to_excel(path, engine="openpyxl"),
    ],
)
def test_answers_as_spreadsheets_save_them(study, answers, resave):
    resave(pd.read_csv(answers), other := answers.with_name("other.xlsx"))
    assert scored(study, other).equals(scored(study, answers))


def test_a_group_may_have_several_files(study, answers):
    rows, parts = pd.read_csv(answers), [answers.with_name(f"{name}.csv") for name in "ab"]
    rows[:100].to_csv(parts[0])
    rows[80:].to_csv(parts[1])
    assert scored(study, parts).equals(scored(study, answers))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a,43,left,", "row 3 has the trial '43', but the study's are 1 to 42"),
        ("a,2,middle,", "row 3 has the choice 'middle'"),
        (",2,left,", "row 3 has no participant"),
        ("A,1,right,", "row 3 contradicts an earlier answer"),
        ("a,2,left,s123", "row 3 is from the study 's123'"),
        ("a,2", "row 3 has 2 cells"),
    ],
)
def test_a_bad_answer_is_named_by_its_row(study, tmp_path, line, message):
    (tmp_path / "a.csv").write_text(f"participant,trial,choice,study\na,1,left,\n{line}\n")
    with pytest.raises(OptionError, match=message):
        scored(study, tmp_path / "a.csv")


def test_options_that_make_no_sense_are_refused(study, answers):
    for keywords, message in [
        ({"answers": {"simulated": answers}}, "Add --study"),
        ({"experiments": "study"}, "needs --study"),
        ({"study": study, "answers": {"clip": answers}}, "a model's name"),
    ]:
        with pytest.raises(OptionError, match=message):
            attr_eval.evaluate(toys.good(), **keywords)


def test_a_changed_study_is_named_by_its_row(study, trials, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study")
    rows = pd.read_csv(copy / "trials.csv")
    rows.iloc[::-1].to_csv(copy / "trials.csv", sep=";", encoding="utf-8-sig", index=False)
    assert scored(copy).equals(scored(study))

    rows.loc[4, "target"] = "up"
    rows.drop(index=41).to_csv(copy / "trials.csv", index=False)
    shutil.copy(copy / trials[0]["right"], copy / trials[0]["left"])
    with pytest.raises(StimulusError) as error:
        scored(copy)
    for message in (f"row 2: {trials[0]['left']}", "row 6: target is 'up'", "trial 42 is missing"):
        assert message in str(error.value)
    with pytest.raises(StimulusError, match=r"study\.json is missing"):
        scored(tmp_path)
