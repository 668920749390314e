"""Verdicts on the paper, for made-up weights that stand in this file alone under its names."""

import numpy as np
import pytest
from running import ROOT, shared
from stored import measurement, run_of
from toys import COLORS, Sees, design, direction, write_set

from attr_eval import evaluate
from attr_eval.core.case import Task
from attr_eval.core.run import ModelRecord
from attr_eval.errors import AttrEvalError
from attr_eval.experiments.paper import deviations
from attr_eval.experiments.paper.claims import CLAIMS
from attr_eval.experiments.paper.deviations import Miss, judge_miss
from attr_eval.experiments.paper.ranges import expectation
from attr_eval.experiments.paper.verdicts import ClaimCheck
from attr_eval.models.catalog import BUILTIN_MODELS, spec_of_object
from attr_eval.options import RunOptions
from attr_eval.results.files import read_run
from attr_eval.runner.direct import open_session
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, CLASSES, QUICK_CLASSES

COLOR = Task("clip", "color", "prototype")
ROWS = design(classes=CLASS_TEST_CLASSES[:8], textures=["smooth"])


def test_the_ranges_are_the_published_ones():
    ours = (ROOT / "fixtures/paper_figures.csv").read_text()
    assert ours == shared("paper_figures.csv").read_text()


@pytest.mark.parametrize(
    ("task", "origin", "bounds"),
    [
        (COLOR, "paper", (62.2, 72.2)),
        (COLOR, "builtin", (55.2, 79.2)),
        (COLOR, "generated", (55.2, 79.2)),
        (Task("clip", "color", "prototype", "described"), "paper", None),
        (Task("mine", "color", "prototype"), "paper", None),
        (Task("cvcl", "color", "textvision", "described"), "builtin", (20, 30)),
        (Task("clip", "class", "prototype", images="photos"), "konkle", (95.4, 100)),
        (Task("clip", "class", "prototype", images="photos"), "generated", None),
    ],
)
def test_which_range_applies(task, origin, bounds):
    expected = expectation(task, origin)
    assert (expected and (expected.low, expected.high)) == bounds


@pytest.fixture(scope="module")
def standard(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("standard"), ROWS, origin="generated")


@pytest.fixture
def verdicts(monkeypatch, standard):
    def of(encoder, name="clip", **keywords):
        monkeypatch.setitem(BUILTIN_MODELS, name, spec_of_object(encoder, name))
        keywords = {"stimuli": standard, "protocols": "released", "seeds": 0, **keywords}
        rows = evaluate(name, progress=False, **keywords)
        return {(row.attribute, row.mode): row.verdict for row in rows[::-1].itertuples()}

    return of


def with_random_text(encoder):
    encoder.encode_texts = lambda prompts: np.array([direction(f"?{text}") for text in prompts])
    return encoder


def test_in_the_range_agrees_and_far_outside_deviates(verdicts):
    found = verdicts(Sees(class_=1, color=1, size=1, id=0.1))
    assert found["color", "textvision"] == found["class", "prototype"] == "agrees"
    assert found["color", "prototype"] == "deviates"  # 100, where the range ends at 79.2.


def test_a_random_text_tower_gets_no_verdict_by_text(verdicts):
    found = verdicts(with_random_text(Sees(class_=1, color=1, size=1, id=0.1)))
    assert {verdict for (_, mode), verdict in found.items() if mode == "textvision"} == {"invalid"}
    assert found["class", "prototype"] == "agrees"


def test_cvcl_needs_only_its_image_tower_to_work(verdicts):
    found = verdicts(
        with_random_text(Sees(class_=1, id=0.5)), "cvcl", attributes="color", modes="textvision"
    )
    assert found == {("color", "textvision"): "agrees"}


@pytest.mark.parametrize("name", ["clip", "cvcl"])
@pytest.mark.parametrize("classes", ["", CLASS_TEST_CLASSES[:4]])
def test_weights_that_see_no_classes_get_no_verdict_at_all(verdicts, name, classes):
    with pytest.raises(AttrEvalError, match=f"only if {name} tells classes apart by prototype"):
        verdicts(Sees(color=0.3, size=0.3, id=2), name, classes=classes)


def test_a_control_that_fails_on_a_few_hard_classes_is_tried_on_all(verdicts):
    encoder = Sees(class_=1, color=1, id=0.1)
    hard, plain = CLASS_TEST_CLASSES[:2], encoder.vector
    # Two classes look alike. Among four that costs 25 points; among eight, 25 × 3/7 / 2 = 5.
    encoder.vector = lambda it: plain({**it, "class": hard[0]} if it["class"] in hard else it)
    found = verdicts(encoder, classes=CLASS_TEST_CLASSES[:4], attributes="color", modes="prototype")
    assert found == {("color", "prototype"): "deviates"}


@pytest.mark.parametrize("count", [1, 3])
def test_under_four_classes_there_is_no_verdict(verdicts, count):
    found = verdicts(
        Sees(class_=1, color=1, id=1), classes=CLASS_TEST_CLASSES[:count], attributes="color"
    )
    assert set(found.values()) == {"no range"}


def test_a_changed_prompt_or_manifest_has_no_range(verdicts, standard):
    encoder, selection = (
        Sees(class_=1, color=1, id=0.1),
        {"attributes": "color", "modes": "textvision"},
    )
    prompts = ["a {value} {class}", "{value} {class}"]
    for wording in ({"prompt": prompts[0]}, {"prompt": prompts}, {"words": "english"}):
        assert verdicts(encoder, **wording, **selection) == {("color", "textvision"): "no range"}
    header, _, *lines = standard.read_text().splitlines()
    standard.with_name("fewer.csv").write_text("\n".join([header, *lines]))
    found = verdicts(encoder, stimuli=standard.with_name("fewer.csv"), **selection)
    assert found == {("color", "textvision"): "no range"}


@pytest.mark.parametrize(
    ("origin", "verdict"), [("builtin", "calibrated"), ("generated", "agrees")]
)
def test_the_fitted_result_is_no_agreement(verdicts, tmp_path, origin, verdict):
    manifest = write_set(tmp_path, design(CLASS_TEST_CLASSES[:4], textures=["smooth"]), origin)
    encoder = Sees(class_=3, color=1, id=1)
    plain = encoder.vector
    # It tells five colors of nine apart, and guesses among the rest.
    encoder.vector = lambda it: plain(it if it["color"] in COLORS[:4] else {**it, "color": "other"})
    found = verdicts(encoder, stimuli=manifest, attributes="color", modes="prototype")
    assert found == {("color", "prototype"): verdict}


@pytest.mark.parametrize(
    ("model", "weights", "origin", "classes", "accuracy", "reach", "verdict"),
    [
        ("siglip", "stock", "builtin", CLASSES, 40, True, "deviates"),
        ("siglip", "other", "builtin", QUICK_CLASSES, 40, True, "inconclusive"),
        ("siglip", "other", "builtin", QUICK_CLASSES, 35, False, "deviates"),
        # Stock weights: the reference run has 35 on these classes, whatever the interval reaches.
        ("siglip", "stock", "builtin", QUICK_CLASSES, 35, False, "inconclusive"),
        ("siglip", "stock", "builtin", QUICK_CLASSES, 31.9, True, "deviates"),
        ("siglip", "stock", "generated", QUICK_CLASSES, 35, False, "deviates"),
        ("clip", "stock", "builtin", CLASSES, 42.9, False, "known deviation"),
        ("clip", "stock", "builtin", CLASSES, 43.1, False, "deviates"),
        ("clip", "stock", "builtin", CLASSES, 36.9, False, "deviates"),
        ("clip", "stock", "builtin", QUICK_CLASSES, 33, False, "known deviation"),
        ("clip", "stock", "builtin", QUICK_CLASSES, 40, True, "deviates"),
        ("clip", "stock", "generated", CLASSES, 40, False, "deviates"),
        # The paper has 19.04 for CVCL.
        ("cvcl", "stock", "builtin", CLASSES, 44, False, "unconfirmed"),
        ("cvcl", "stock", "generated", CLASSES, 44, False, "unconfirmed"),
        ("cvcl", "stock", "builtin", CLASSES, 44.1, False, "deviates"),
        ("cvcl", "stock", "paper", CLASSES, 40, False, "deviates"),
    ],
)
def test_what_a_miss_counts_as(
    monkeypatch, model, weights, origin, classes, accuracy, reach, verdict
):
    # A mean of 40, in which apple is far below the rest.
    before = measurement({**dict.fromkeys(CLASSES, 40), "apple": 10, "axe": 70})
    record = ModelRecord(source="", custom_weights=False, fingerprint={"weights": "stock"})
    reference = run_of(
        {Task(name, "color", "prototype"): before for name in ("clip", "siglip")},
        models={"clip": record, "siglip": record},
    )
    monkeypatch.setattr(deviations, "reference", lambda: reference)
    monkeypatch.setattr(deviations, "known_deviations", lambda: {COLOR.id: "It is known."})
    task = Task(model, "color", "prototype")
    facts = {
        "id": task.id,
        "measured": {task: {0: measurement(dict.fromkeys(classes, accuracy))}},
        "origins": {"synthetic": origin},
        "weights": {model: weights},
        "within_reach": reach,
    }
    assert judge_miss(Miss(source="Figure 5", **facts))[0] == verdict
    assert judge_miss(Miss(source="Figure 6", **facts))[0] != "unconfirmed"


def test_the_known_deviations_are_exactly_the_reference_runs_misses():
    reference = read_run(ROOT / "fixtures/reference_run.json")
    missed = {
        row.case.task.id
        for row in reference.cases
        if row.measurement
        and row.expected
        and not row.expected.low <= row.measurement.accuracy <= row.expected.high
    }
    missed |= {claim.id for claim in reference.claims if "but claimed" in claim.reason}
    assert deviations.known_deviations().keys() == missed
    assert len(reference.images["synthetic"].classes) == 67


def test_weights_a_little_under_their_class_range_get_no_verdict(verdicts):
    encoder = Sees(class_=1, color=1, id=0.1)
    hard, plain = CLASS_TEST_CLASSES[:4], encoder.vector
    encoder.vector = lambda it: plain({**it, "class": hard[0]} if it["class"] in hard else it)
    with pytest.raises(AttrEvalError, match=r"scores [67]\d\.\d% there, under the range's 90%"):
        verdicts(encoder, attributes="color")


@pytest.mark.parametrize(("blind", "verdict"), [(1, "inconclusive"), (0, "deviates")])
def test_on_some_classes_a_miss_is_open_only_if_its_interval_reaches(verdicts, blind, verdict):
    encoder = Sees(class_=1, color=1, id=0.1)
    plain, classes = encoder.vector, CLASS_TEST_CLASSES[:8]
    # With one class at chance, the mean is 91 ± 22, which reaches down to the range's 79.2.
    encoder.vector = lambda it: plain({**it, "color": ""} if it["class"] in classes[:blind] else it)
    assert verdicts(encoder, attributes="color", modes="prototype") == {
        ("color", "prototype"): verdict
    }


def test_a_claim_needs_working_weights_too(standard):
    [claim] = [it for it in CLAIMS if it.id == "claim5-clip"]
    specs = {"clip": spec_of_object(Sees(color=1, id=0.1), "clip")}
    with open_session(RunOptions(stimuli=str(standard)), specs) as session:
        assert ClaimCheck(claim).run(session.harness).verdict == "invalid"


def test_stock_weights_never_fail_a_class_test_for_the_choice_of_classes():
    task, stock = Task("clip", "class", "textvision"), deviations.reference().models["clip"]
    miss = Miss(
        id=task.id,
        source="Figure 4",
        measured={task: {0: measurement(dict.fromkeys(QUICK_CLASSES, 80))}},
        origins={"synthetic": "builtin"},
        weights={"clip": stock.fingerprint["weights"]},
        within_reach=False,
    )
    assert judge_miss(miss)[0] == "inconclusive"
