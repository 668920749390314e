from dataclasses import replace

import pytest
from attr_eval.verdicts import excuses
from running import ROOT, shared
from stored import images, measurement

from attr_eval.core.case import Task
from attr_eval.experiments.paper.deviations import Miss, excuse
from attr_eval.experiments.paper.ranges import expectation
from attr_eval.results.files import read_run
from attr_eval.stimuli.design import CLASSES, QUICK_CLASSES

COLOR = Task("clip", "color", "prototype")


def test_the_ranges_are_the_published_ones():
    ours = (ROOT / "fixtures/paper_figures.csv").read_text()
    assert ours == shared("paper_figures.csv").read_text()


@pytest.mark.parametrize(
    ("task", "origin", "bounds"),
    [
        (COLOR, "paper", (62.2, 72.2)),
        (COLOR, "builtin", (55.2, 79.2)),
        (COLOR, "generated", (55.2, 79.2)),
        (COLOR, "own", None),
        (replace(COLOR, protocol="described"), "paper", None),
        (replace(COLOR, model="mine"), "paper", None),
        (Task("cvcl", "color", "textvision", "described"), "builtin", (20, 30)),
        (Task("clip", "class", "prototype", images="photos"), "konkle", (95.4, 100)),
        (Task("clip", "class", "prototype", images="photos"), "generated", None),
    ],
)
def test_which_range_applies(task, origin, bounds):
    expected = expectation(task, origin)
    assert (expected and (expected.low, expected.high)) == bounds


@pytest.mark.parametrize(
    ("model", "source", "origin", "classes", "accuracy", "reach", "verdict"),
    [
        ("siglip", "Figure 5", "builtin", CLASSES, 40, True, "deviates"),
        ("siglip", "Figure 5", "builtin", QUICK_CLASSES, 40, True, "inconclusive"),
        ("siglip", "Figure 5", "builtin", QUICK_CLASSES, 40, False, "deviates"),
        ("clip", "Figure 5", "builtin", CLASSES, 42.9, False, "known deviation"),
        ("clip", "Figure 5", "builtin", CLASSES, 43.1, False, "deviates"),
        ("clip", "Figure 5", "builtin", CLASSES, 36.9, False, "deviates"),
        ("clip", "Figure 5", "builtin", ["apple"], 10, False, "known deviation"),
        ("clip", "Figure 5", "builtin", ["apple"], 40, True, "deviates"),
        ("clip", "Figure 5", "rendered", CLASSES, 40, False, "deviates"),
        ("cvcl", "Figure 5", "builtin", CLASSES, 40, False, "unconfirmed"),
        ("cvcl", "Table 1", "generated", CLASSES, 40, False, "unconfirmed"),
        ("cvcl", "Figure 5", "paper", CLASSES, 40, False, "deviates"),
        ("cvcl", "Figure 6", "builtin", CLASSES, 40, False, "deviates"),
    ],
)
def test_what_a_miss_counts_as(
    monkeypatch, model, source, origin, classes, accuracy, reach, verdict
):
    # A mean of 40, in which apple is far below the rest.
    before = {0: measurement({**dict.fromkeys(CLASSES, 40), "apple": 10, "axe": 70})}
    monkeypatch.setattr(
        excuses, "reference", lambda: {COLOR: before, replace(COLOR, model="siglip"): before}
    )
    monkeypatch.setattr(excuses, "known_deviations", lambda: {COLOR.id: "It is known."})
    task = replace(COLOR, model=model)
    miss = Miss(
        id=task.id,
        source=source,
        measured={task: {0: measurement(dict.fromkeys(classes, accuracy))}},
        images={"synthetic": images(origin, classes)},
        within_reach=reach,
    )
    assert excuse(miss)[0] == verdict


def test_the_known_deviations_are_exactly_the_reference_runs_misses():
    reference = read_run(ROOT / "fixtures/reference_run.json")
    missed = {
        row.case.task.id
        for row in reference.cases
        if row.measurement
        and row.expected
        and not row.expected.low <= row.measurement.accuracy <= row.expected.high
    }
    missed |= {claim.id for claim in reference.claims if claim.evidence and claim.reason}
    assert excuses.known_deviations().keys() == missed
    assert len(reference.images["synthetic"].classes) == 67
