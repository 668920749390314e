import pytest
from one_hot import AXES, OneHot, Speaking
from toys import CLASSES, design, write_set

from attr_eval import evaluate, trials
from attr_eval.core.measurement import Measurement
from attr_eval.experiments.paper.findings import finding
from attr_eval.models.catalog import spec_of_object
from attr_eval.options import RunOptions
from attr_eval.report.terminal import summary
from attr_eval.runner.direct import open_session, run_cases

RELEASED = {"modes": "prototype", "protocols": "released", "seeds": 0, "progress": False}


@pytest.mark.parametrize("attribute", ["color", "size", "texture"])
@pytest.mark.parametrize(
    ("weight", "form", "seeing", "weighing"),
    # The target shares the attribute with the probe: weight². A distractor shares nothing, or the
    # form: form².
    [(2, 1, 100, 100), (1, 2, 100, 0), (1, 1, 100, 50), (0, 1, 50, 0), (0, 0, 50, 50)],
)
def test_the_split_follows_the_weights(toy_set, attribute, weight, form, seeing, weighing):
    observer = OneHot(class_=1, variant=form, **{attribute: weight})
    rows = evaluate(observer, stimuli=toy_set, attributes=attribute, **RELEASED)
    assert rows[["seeing", "weighing"]].to_numpy().tolist() == [[seeing, weighing]]


def test_noise_wins_half_of_both_kinds_of_pair(toy_set):
    rows = evaluate(OneHot(id=1), stimuli=toy_set, attributes="color", **RELEASED)
    assert [rows.seeing[0], rows.weighing[0]] == pytest.approx([50, 50], abs=6)


def test_the_split_can_be_worked_out_from_the_trials(tmp_path):
    rows = design(colors=["red", "blue", "green"], sizes=["small", "large"], variants="123")
    given = {"stimuli": write_set(tmp_path, rows), "attributes": "size", **RELEASED}
    observer = OneHot(size=1, variant=1, id=2)
    table, [(_, result)] = trials(observer, **given), evaluate(observer, **given).iterrows()
    table["variant"] = [rows[int(name.removesuffix(".png"))]["variant"] for name in table.candidate]
    pairs = table[~table.is_target].merge(table[table.is_target], on=["class", "trial"])
    pairs["won"] = 100 * (pairs.score_y > pairs.score_x)
    shares = pairs.groupby([pairs.variant_x == pairs.variant_y, "class"]).won.mean()
    expected = [shares[True].mean(), shares[False].mean()]
    assert [result.seeing, result.weighing] == pytest.approx(expected, abs=1e-3)
    assert 50 < result.weighing < result.seeing < 100


@pytest.mark.parametrize("variants", [["", ""], ["1", "1"], ["", "1"]])
def test_there_is_no_split_unless_the_probe_is_known_to_have_another_form(tmp_path, variants):
    manifest = write_set(tmp_path, design(sizes=["small"], variants=variants))
    rows = evaluate(OneHot(color=1, id=0.1), stimuli=manifest, attributes="color", **RELEASED)
    assert rows.accuracy.tolist() == [100]
    assert rows[["seeing", "weighing"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("observer", "expected"),
    [
        (OneHot(class_=1, variant=1), "does not see it (seeing 50, weighing 0, probe 11)"),
        (OneHot(color=1, variant=2), "sees it, but form outweighs it (seeing 100, weighing 0,"),
        (Speaking(CLASSES, class_=1, color=2, variant=1), "sees it, but has no word for it"),
        (Speaking(AXES, color=2, variant=1), "uses it (seeing 100, weighing 100, probe 100, text"),
        (OneHot(color=2, variant=1), "uses it (seeing 100, weighing 100, probe 100)"),
        (OneHot(color=1, variant=1), "unclear, though it sees it (seeing 100, weighing 50,"),
    ],
)
def test_each_observer_gets_its_finding(toy_set, observer, expected):
    options = RunOptions(stimuli=str(toy_set), experiments=("paper", "probe"))
    with open_session(options, {"toy": spec_of_object(observer, "toy", None)}) as session:
        cases = [*session.cases("paper"), *session.cases("probe")]
        run = run_cases(session, [case for case in cases if case.attribute == "color"], "")
    assert f"toy, color: {expected}" in summary(run)


@pytest.mark.parametrize(
    ("seeing", "margin", "probe", "expected"),
    [
        (55, 1, None, "does not see it"),  # Surely over chance, and surely under the mark of 60.
        (55, 6, None, "unclear"),
        (62, 1, None, "sees it, but form outweighs it"),
        (100, None, None, "unclear"),  # One class gives no interval.
        (50, 1, 95, "sees it, but form outweighs it"),
    ],
)
def test_a_finding_rests_on_whole_intervals(seeing, margin, probe, expected):
    values = {"seeing": seeing, "weighing": 10, "probe": probe}
    tests = {
        name: Measurement(value=value, margin=margin, chance=50, trials=100, per_class={})
        for name, value in values.items()
        if value
    }
    assert finding(tests) == expected
