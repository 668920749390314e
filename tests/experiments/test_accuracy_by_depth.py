from pathlib import Path

import pytest
from one_hot import Fading, OneHot
from running import run
from toys import CHECKED, CLASSES

from attr_eval import evaluate

COLOR = {"attributes": "color", "progress": False}


def test_each_layer_scores_as_its_weights_say_from_one_pass(toy_set, empty_cache):
    model = Fading()
    rows = evaluate(model, stimuli=toy_set, experiments="layers", **COLOR)
    prototype, probe = (rows[rows["mode"] == mode] for mode in ("prototype", "probe"))
    assert prototype.layer.tolist() == probe.layer.tolist() == ["shallow", "deep", "output"]
    assert prototype.seeing.tolist() == [100, 100, 50]
    assert prototype.weighing.tolist() == [100, 0, 0]
    # Where form leads, a trial is lost unless all three distractors have the query's form: 1 in 8.
    # Where color is gone too, that one is a tie among four.
    assert prototype.accuracy.tolist() == pytest.approx([100, 100 / 8, 100 / 32], abs=2)
    assert probe.accuracy.tolist() == [100, 100, 11.1111]
    assert model.images_seen <= 432 + 3 * CHECKED


def test_the_output_repeats_the_papers_case_and_the_probe(toy_set):
    chosen = {"experiments": ["paper", "probe", "layers"], "protocols": "released", "seeds": 0}
    rows = evaluate(Fading(), stimuli=toy_set, **chosen, **COLOR).set_index("mode")
    assert rows[rows.layer == "output"].value.equals(rows[rows.layer == ""].value)


def test_a_model_without_layers_keeps_its_other_results(toy_set):
    rows = evaluate(OneHot(color=1), stimuli=toy_set, experiments=["probe", "layers"], **COLOR)
    assert rows[rows.experiment == "probe"].accuracy.tolist() == [100]
    assert all("has no layers" in it for it in rows[rows.experiment == "layers"].reason)
    assert rows.verdict.tolist().count("not measured") == 2


def test_too_few_classes_lose_only_the_probes(toy_set):
    rows = evaluate(Fading(), stimuli=toy_set, experiments="layers", classes=CLASSES[:2], **COLOR)
    assert rows.verdict.tolist() == ["no range"] * 3 + ["not measured"]


def test_a_run_draws_the_figures_and_sums_up_the_layers(toy_set, tmp_path):
    done = run(
        tmp_path / "out",
        *("--stimuli", toy_set, "--model", "toy=python:one_hot:Fading"),
        *("--experiment", "paper,probe,layers", "-k", "toy-color and not described"),
        PYTHONPATH=Path(__file__).parent,
    )
    assert done.status == 0, done.output
    said = " ".join(done.output.split())
    assert "toy, color by depth: prototype test 100 at shallow, 3 at output, falling most" in said
    assert "probe 100 at shallow, 11 at output, falling most after deep (by 89)." in said
    assert said.count("shallow") == 3
    assert "at deep" not in said
    figures = {file.stem for file in (done.folder / "figures").glob("*.pdf")}
    assert figures >= {"layers", "probe", "seeing-weighing"}
