"""Encoders whose scores follow from how they are built."""

import random

import numpy as np
import pytest
from toys import CHECKED, COLORS, Sees, design, write_set

from attr_eval import evaluate
from attr_eval.errors import AttrEvalError

CHANCE = {
    ("released", "color", "prototype", ""): 25,
    ("released", "size", "prototype", ""): 25,
    # Three draws from two images are all the same one time in four: 1/4 × 1/2 + 3/4 × 1/3.
    ("released", "texture", "prototype", ""): 37.5,
    ("released", "color", "textvision", ""): 25,
    # The third distractor repeats one of the first two half the time: 1/2 × 1/3 + 1/2 × 1/4.
    ("released", "size", "textvision", ""): 100 * 7 / 24,
    **{("released", "size", "textvision", word): 25 for word in ("big", "huge", "little", "tiny")},
    **{
        (protocol, "class", mode, ""): 25
        for protocol in ("released", "described")
        for mode in ("prototype", "textvision")
    },
    **{
        ("described", attribute, mode, ""): chance
        for attribute, chance in (("color", 25), ("size", 100 / 3), ("texture", 50))
        for mode in ("prototype", "textvision")
    },
}
TASK = ["protocol", "attribute", "mode", "adjective"]


@pytest.mark.parametrize("attribute", ["color", "size", "texture", "class"])
def test_an_embedding_of_one_attribute_scores_100_on_it(toy_set, attribute):
    rows = evaluate(Sees(**{attribute: 1}), stimuli=toy_set, attributes=attribute)
    assert len(rows) >= 9
    assert set(rows.accuracy) == {100}


def test_random_embeddings_score_the_true_chance_of_every_test(tmp_path):
    manifest = write_set(tmp_path, design(classes=[f"thing{number}" for number in range(40)]))
    rows = evaluate(Sees(id=1), stimuli=manifest).groupby(TASK)[["accuracy", "chance"]].mean()
    assert dict(rows.chance) == pytest.approx(CHANCE, abs=1e-3)
    # The noise comes from the 4,320 embeddings, not the trials: an sd of up to about 0.9 points.
    assert dict(rows.accuracy) == pytest.approx(CHANCE, abs=2.7)


def test_a_color_blind_embedding_scores_25_under_described(toy_set):
    blind = Sees(class_=1, size=1, texture=1, variant=1)
    rows = evaluate(blind, stimuli=toy_set, attributes="color", protocols="described")
    assert set(rows[rows["mode"] == "prototype"].accuracy) == {25}
    # By text it has favorite colors, which are the true one as often as any other.
    assert rows[rows["mode"] == "textvision"].accuracy.mean() == pytest.approx(25, abs=2)


def test_counterparts_are_found_without_a_variant_column(tmp_path):
    rows = [{k: v for k, v in row.items() if k != "variant"} for row in design(variants="1")]
    scores = evaluate(
        Sees(size=1, texture=1), stimuli=write_set(tmp_path, rows), attributes="color",
        protocols="described", modes="prototype",
    )  # fmt: skip
    assert set(scores.accuracy) == {25}


def test_ties_share_the_credit_among_distinct_images(toy_set):
    rows = evaluate(Sees(class_=1), stimuli=toy_set, attributes=["color", "texture"], seeds=0)
    accuracy = rows.set_index(TASK).accuracy
    assert accuracy["released", "color", "prototype", ""] == 25
    assert accuracy["released", "texture", "prototype", ""] == pytest.approx(37.5, abs=0.6)


def test_a_constant_embedding_gives_no_number(toy_set):
    constant = Sees()
    constant.vector = lambda labels: np.ones(256)
    with pytest.raises(AttrEvalError, match="every image the same embedding"):
        evaluate(constant, stimuli=toy_set)


def test_row_order_changes_no_number(toy_set):
    header, *lines = toy_set.read_text().splitlines()
    random.Random(0).shuffle(lines)
    shuffled = toy_set.with_name("shuffled.csv")
    shuffled.write_text("\n".join([header, *lines]))
    encoder = Sees(color=0.3, size=0.3, texture=0.3, class_=0.3, id=2)
    assert evaluate(encoder, stimuli=shuffled).equals(evaluate(encoder, stimuli=toy_set))


def test_a_class_has_the_same_trials_whatever_else_is_run(toy_set):
    def accuracy(classes):
        encoder = Sees(color=0.3, size=0.3, id=2)
        rows = evaluate(encoder, stimuli=toy_set, classes=classes, attributes=["color", "size"])
        return rows.accuracy.to_numpy()

    apart = (accuracy("apple") + accuracy("rabbit")) / 2
    assert accuracy("apple,rabbit") == pytest.approx(apart, abs=1e-3)


def test_seeds_redraw_trials_only_where_there_is_something_to_draw(toy_set):
    rows = evaluate(Sees(color=0.2, size=0.2, id=2), stimuli=toy_set, modes="prototype")
    distinct = rows.groupby(["protocol", "attribute"]).accuracy.nunique()
    assert distinct["described", "size"] == 1
    assert distinct["released", "size"] > 1
    assert distinct["described", "color"] > 1


def test_a_further_column_is_tested_like_color(tmp_path):
    rows = [
        {**row, "material": material}
        for row in design(colors=COLORS[:2], sizes=["small"], textures=["smooth"])
        for material in ("wood", "glass", "steel")
    ]
    scores = evaluate(Sees(material=1), stimuli=write_set(tmp_path, rows), attributes="Material")
    assert len(scores) == 12
    assert set(scores.accuracy) == {100}
    assert scores.chance.to_list() == pytest.approx([100 / 3] * 12, abs=1e-3)


def test_the_prompt_template_is_filled_in(toy_set):
    encoder, prompts = Sees(class_=1, color=1), []
    encode = encoder.encode_texts
    encoder.encode_texts = lambda texts: prompts.extend(texts) or encode(texts)
    evaluate(encoder, stimuli=toy_set, prompt="a photo of a {value} {class}.", seeds=0)
    assert {"a photo of a red apple.", "a photo of a tiny bell.", "a photo of a bell."} < {*prompts}
    assert len(prompts) - CHECKED == len(set(prompts)) == 4 * (9 + 3 + 2 + 4 + 1)
