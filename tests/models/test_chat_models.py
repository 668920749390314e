"""The kind vlm, against a plain forward pass for each image and answer."""

from functools import cache

import numpy as np
import pytest
import tiny_chat
import toys
from PIL import Image
from scipy.special import log_softmax

import attr_eval

pytestmark = pytest.mark.usefixtures("empty_cache")

COLORS = ["blue", "green", "red"]
FAMILIES = [tiny_chat.idefics3, tiny_chat.llava, tiny_chat.gemma3, tiny_chat.qwen3_vl]


def write_images(folder, **design):
    """Of two sizes, which some processors turn into different numbers of tokens."""
    rows = toys.design(**{"textures": ["smooth"], "variants": "1", **design})
    shapes = [(64, 64), (32, 32)]
    return toys.write_set(folder, rows, draw=lambda it: tiny_chat.noise(it, shapes[it["id"] % 2]))


def plain_scores(saved, folder):
    @cache
    def scores(image, question, *answers):
        picture = Image.open(folder / image)
        each = [tiny_chat.log_probability(*saved, picture, question, it) for it in answers]
        return dict(zip(answers, log_softmax(each), strict=True))

    return scores


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_are_those_of_plain_forward_passes(tmp_path, family):
    saved = tiny_chat.save(family, tmp_path / "model")
    manifest = write_images(tmp_path, colors=COLORS, sizes=["small"])
    table = attr_eval.trials(
        f"vlm:{tmp_path / 'model'}",
        stimuli=manifest,
        attributes=["color", "class"],
        modes="textvision",
        seeds=0,
    )
    assert len(table.groupby(["attribute", "protocol"])) == 4
    plain, expected = plain_scores(saved, tmp_path), []
    for row in table.itertuples():
        by_words = row.protocol == "released"
        words, image = (row.probe, row.candidate) if by_words else (row.candidate, row.probe)
        if row.attribute == "class":
            question = "What is this object? Answer with its name only."
            expected.append(plain(image, question, *toys.CLASSES)[words])
        else:
            color, name = words.split()
            question = f"What color is the {name}? Answer with one word."
            expected.append(plain(image, question, *COLORS)[color])
    assert np.abs(table.score - expected).max() < 1e-3
    # The image matters, or any mix-up of images would pass.
    assert table.query("protocol == 'released'").groupby("probe").score.std().median() > 1e-2
