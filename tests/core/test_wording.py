"""Several prompts, the word map, and the result on the classes that a model can name."""

import statistics

import numpy as np
import pytest
import toys
from checkpoints import random_resnet, vocabulary_of, write_cvcl_checkpoint
from running import attr_eval, run, toy

from attr_eval import evaluate, trials
from attr_eval.errors import OptionError

PLAIN, LONG = "{value} {class}", "well, a {value} {class}"
COLOR = {"attributes": "color", "modes": "textvision", "protocols": "described", "seeds": 0}


class Distracted(toys.Sees):
    """Sees color perfectly, and takes every prompt with "well," in it for the same one."""

    def __init__(self):
        super().__init__(color=1)
        self.prompts = set()

    def encode_texts(self, prompts):
        self.prompts.update(prompts)
        meant = [f"well {it.split()[-1]}" if "well," in it else it.split()[0] for it in prompts]
        return 5 * super().encode_texts(meant)


def test_an_ensemble_is_the_mean_of_its_prompts_unit_vectors(toy_set):
    table = trials(Distracted(), stimuli=toy_set, prompt=[PLAIN, LONG], **COLOR)

    def unit(*words):
        vector = sum(map(toys.direction, words))
        return vector / np.linalg.norm(vector)

    for _, rows in list(table.groupby(["class", "trial"]))[::50]:
        seen = unit(rows.candidate[rows.is_target].item().split()[0])
        means = [unit(it.split()[0]) + unit("well", it.split()[1]) for it in rows.candidate]
        expected = [seen @ mean / np.linalg.norm(mean) for mean in means]
        assert rows.score.tolist() == pytest.approx(expected, abs=1e-5)


def test_the_spread_is_over_each_prompts_own_result(toy_set):
    [row] = evaluate(Distracted(), stimuli=toy_set, prompt=[PLAIN, LONG], **COLOR).itertuples()
    # Alone, one prompt wins every trial, and the other makes all four candidates tie.
    assert row.prompt_spread == pytest.approx(statistics.stdev([100, 25]), abs=1e-3)
    assert row.accuracy == 100


@pytest.mark.parametrize(
    "content",
    [b"label,word\nred,blue\nrabbit,big bunny\n", b"Word;Label\r\nBlue;RED \r\nbig  bunny;Rabbit"],
)
def test_a_word_map_changes_what_the_model_reads(toy_set, tmp_path, content):
    (tmp_path / "words.csv").write_bytes(content)
    encoder = Distracted()
    table = trials(encoder, stimuli=toy_set, words=tmp_path / "words.csv", **COLOR)
    assert {"blue big bunny", "green apple"} <= encoder.prompts
    assert not [it for it in encoder.prompts if "red" in it or "rabbit" in it]
    assert "red rabbit" in {*table.candidate}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,word\nrabit,bunny", "row 2: Unknown label 'rabit'. Did you mean 'rabbit'"),
        ("label,word\nrabbit,", "row 2: has no word for 'rabbit'"),
        ("label,word\nred,ruby\nRed,rose", "row 3: gives 'red' a second word"),
        ("label,word\n", "only a header"),
        ("rabbit,bunny\n", "no column 'label' and 'word'"),
    ],
)
def test_a_faulty_word_map_is_refused(toy_set, tmp_path, content, message):
    (tmp_path / "words.csv").write_text(content)
    with pytest.raises(OptionError, match=message):
        evaluate(toys.good(), stimuli=toy_set, words=tmp_path / "words.csv")


def test_a_model_is_also_scored_on_the_classes_that_it_can_name(tmp_path):
    colors = ["blue", "red"]
    vocabulary = vocabulary_of([*colors, "apple", "bell", "bunny"])
    write_cvcl_checkpoint(tmp_path / "cvcl.ckpt", random_resnet(), vocabulary=vocabulary)
    rows = toys.design(colors=colors, sizes=["small"], textures=["smooth"], variants="1")
    keywords = COLOR | {"stimuli": toys.write_set(tmp_path, rows), "protocols": "released"}
    (tmp_path / "words.csv").write_text("label,word\nrabbit,bunny\nbell,door bell")
    model = f"cvcl:{tmp_path / 'cvcl.ckpt'}"
    for words, known in [("", ["apple", "bell"]), (tmp_path / "words.csv", ["apple", "rabbit"])]:
        table = trials(model, words=words, **keywords).query("is_target")
        expected = 100 * table.credit[table["class"].isin(known)].mean()
        [row] = evaluate(model, words=words, **keywords).itertuples()
        assert row.known_classes == pytest.approx(expected, abs=1e-3)


def test_a_run_records_its_wording_and_a_comparison_names_it(toy_set, tmp_path):
    arguments = toy(toy_set, select="toy-color-textvision-seed0-described")
    before = run(tmp_path / "before", *arguments, "-o", f"prompt={LONG}")
    assert before.run["protocol"]["prompt"] == LONG
    wording = ["--prompt", PLAIN, "--prompt", LONG, "--words", "english"]
    after = run(tmp_path / "after", *arguments, *wording)
    assert after.run["protocol"]["prompt"] == [LONG, PLAIN]
    parts = after.run["cases"][0]["measurement"]["parts"]
    assert parts[f"prompt: {LONG}"]["value"] == float(before.column("accuracy")[0])
    assert "From one prompt to another" in (after.folder / "report.html").read_text()
    compared = attr_eval("compare", "before", "after", cwd=tmp_path).output
    assert "The protocol differs: prompt" in compared
    assert "words.bonzai (none → bonsai)" in " ".join(compared.split())
