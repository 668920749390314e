"""`trials`, `embed`, --trials and an experiment of one's own."""

import numpy as np
import pandas as pd
import pytest
from running import ROOT, finish, run, start, toy
from toys import Sees, middling

import attr_eval
from examples.test_color_across_sizes import ColorAcrossSizes

EXAMPLE = ROOT / "examples/test_color_across_sizes.py"


def test_embed_gives_labels_and_unit_vectors_row_for_row(toy_set):
    encoder = Sees(class_=1, color=2)
    labels, vectors = attr_eval.embed(encoder, stimuli=toy_set, classes="apple,bell")
    expected = np.array([encoder.vector(row) for row in labels.to_dict("records")])
    assert len(labels) == 216
    assert vectors == pytest.approx(expected / np.linalg.norm(expected, axis=1)[:, None], abs=1e-6)


def test_a_trials_score_is_the_cosine_of_the_images_that_it_names(toy_set):
    labels, vectors = attr_eval.embed(middling(), stimuli=toy_set)
    selection = {"attributes": "size", "modes": "prototype", "protocols": "released", "seeds": 1}
    table = attr_eval.trials(middling(), stimuli=toy_set, **selection)
    row = pd.Series(labels.index, labels.image)
    cosines = (vectors[row[table.probe]] * vectors[row[table.candidate]]).sum(axis=1)
    assert table.score.to_numpy() == pytest.approx(cosines, abs=1e-5)
    assert table.value.to_list() == labels["size"][row[table.candidate]].to_list()
    assert (len(table), table.trial.max()) == (4 * 500 * 4, 499)


def test_workers_write_the_same_trials_as_python_gives(toy_set, tmp_path):
    done = run(tmp_path / "run", *toy(toy_set), "--trials", "-n", 2)
    written = pd.read_parquet(done.folder / "trials.parquet")
    given = attr_eval.trials(middling(), name="toy", stimuli=toy_set, attributes="color")
    assert written.astype(str).equals(given.astype(str))


def test_a_misspelled_keyword_is_named(toy_set):
    with pytest.raises(TypeError, match="Did you mean 'classes'"):
        attr_eval.trials(middling(), clases="quick")


@pytest.mark.parametrize(
    ("encoder", "accuracy"), [(Sees(color=1, size=3), 100), (Sees(size=1), 50)]
)
def test_the_example_experiment_has_known_answers(toy_set, encoder, accuracy):
    rows = attr_eval.evaluate(encoder, stimuli=toy_set, experiments=ColorAcrossSizes())
    assert (
        rows[["experiment", "value", "chance"]].to_numpy().tolist()
        == [["across-sizes", accuracy, 50]] * 3
    )


def test_the_example_experiment_runs_in_workers_and_against_a_baseline(toy_set, tmp_path):
    def example(out, factory, *more):
        arguments = ["-p", "attr_eval.plugin", *toy(toy_set, factory, "toy"), "--out", out, *more]
        return finish(start(*arguments, cwd=tmp_path, module="pytest"), tmp_path / out)

    (tmp_path / "test_mine.py").write_text(EXAMPLE.read_text())
    assert len(EXAMPLE.read_text().splitlines()) < 60
    first = example("first", "good", "-n", 2)
    assert (first.status, len(first.rows)) == (0, 3), first.output
    assert "Color across sizes" in (first.folder / "report.html").read_text("utf-8")
    assert example("same", "good", "--baseline", "first").column("regression") == ["unchanged"] * 3
    worse = example("worse", "color_blind", "--baseline", "first", "-n", 2)
    assert (worse.status, worse.column("regression")) == (1, ["regressed"] * 3)
