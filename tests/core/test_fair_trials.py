"""Whatever the manifest, a model that sees no label scores the chance that is printed."""

import random
import shutil
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from toys import COLORS, SIZES, TEXTURES, Sees, design, write_set

from attr_eval import evaluate, trials
from attr_eval.core.case import Task
from attr_eval.core.labels import Labels
from attr_eval.errors import AttrEvalError
from attr_eval.experiments.paper import EXPERIMENT as PAPER
from attr_eval.stimuli.table import ImageSet, LabelledImage


class Blind:
    """One shared direction, as real models have, and noise. By text it has fixed favorites."""

    def __init__(self, salt=0):
        self.salt = salt

    def noise(self, content):
        return np.random.default_rng([zlib.crc32(content), self.salt]).normal(size=64)

    def encode_images(self, images):
        return np.array([1 + 0.5 * self.noise(image.tobytes()) for image in images])

    def encode_texts(self, prompts):
        return np.array([self.noise(prompt.encode()) + ("red" in prompt) for prompt in prompts])


def ragged_set(folder, seed):
    """Unbalanced, with holes, blank labels, a further column, and copies in another format."""
    rng = random.Random(seed)
    rows = [
        {
            "class": f"c{number}",
            "color": rng.choices(["red", "blue", "gray", "pink", "brown", ""], [9, 3, 2, 1, 1, 1])[
                0
            ],
            "size": rng.choices(SIZES, [5, 1, 1])[0],
            "texture": rng.choices(TEXTURES, [4, 1])[0],
            "material": rng.choices(["wood", "glass", "steel"], [6, 2, 1])[0],
            "variant": rng.choice("12"),
        }
        for number in range(24)
        for _ in range(rng.randint(12, 60))
    ]
    manifest = write_set(folder, rows)
    with manifest.open("a") as file:
        for number in rng.sample(range(len(rows)), len(rows) // 2):
            Image.open(folder / f"{number}.png").save(folder / f"copy{number}.bmp")
            print(
                f"copy{number}.bmp", *{**rows[number], "variant": "3"}.values(), sep=",", file=file
            )
    return manifest


@pytest.mark.parametrize("seed", range(3))
def test_a_blind_model_scores_chance_on_ragged_sets(tmp_path, seed):
    tested = ["color", "size", "texture", "material", "class"]
    rows = evaluate(Blind(seed), stimuli=ragged_set(tmp_path, seed), attributes=tested, seeds=0)
    assert rows.accuracy.count() == len(rows) == 23
    # Twice the 95% margin is over four standard errors, which none of 69 results should reach.
    margins = np.maximum(rows.ci_high - rows.accuracy, rows.accuracy - rows.ci_low)
    assert rows[(rows.accuracy - rows.chance).abs() > 2 * margins + 1e-3].to_dict("records") == []
    assert (rows.accuracy - rows.chance).mean() == pytest.approx(0, abs=2)


def test_a_copy_is_no_second_variant(tmp_path):
    manifest = write_set(tmp_path, rows := design(sizes=["small"], textures=["smooth"]))
    for number in range(0, len(rows), 2):
        shutil.copy(tmp_path / f"{number}.png", tmp_path / f"{number + 1}.png")
    with pytest.raises(AttrEvalError, match="36 copies of another image"):
        evaluate(Blind(), stimuli=manifest, attributes="color", modes="prototype")


def test_a_score_does_not_depend_on_what_else_is_tested(tmp_path):
    rows = [{**row, "material": it} for row in design(colors=COLORS[:4]) for it in ("oak", "ash")]
    manifest, encoder = write_set(tmp_path, rows), Sees(color=0.3, material=1, id=1)
    alone = evaluate(encoder, stimuli=manifest, attributes="color", seeds=0)
    both = evaluate(encoder, stimuli=manifest, attributes=["material", "color"], seeds=0)
    assert both[both.attribute == "color"].accuracy.to_list() == alone.accuracy.to_list()


def test_accuracies_can_be_worked_out_from_the_trials(tmp_path):
    keywords = {"stimuli": ragged_set(tmp_path, 9), "seeds": [0, 2], "classes": "c1,c2,c3,c4,c5"}
    encoder, case = (
        Sees(color=0.3, size=0.3, class_=0.3, id=2),
        ["attribute", "mode", "protocol", "adjective", "seed"],
    )
    reported = evaluate(encoder, **keywords).set_index(case)
    table = trials(encoder, **keywords)
    trial = [*case, "class", "trial"]
    assert set(table.groupby(trial).is_target.sum()) == {1}
    table["best"] = table.score >= table.groupby(trial).score.transform("max") - 1e-6
    table["share"] = table.best / table.groupby(trial).best.transform("sum")
    assert table.share.equals(table.credit)
    sums = table[table.is_target].assign(won=lambda it: it.share * it.weight)
    sums = sums.groupby([*case, "class"])[["won", "weight"]].sum()
    worked_out = (100 * sums.won / sums.weight).groupby(case).mean()
    assert dict(worked_out) == pytest.approx(dict(reported.accuracy), abs=1e-4)


LABELS = st.fixed_dictionaries(
    {
        "class": st.sampled_from("abcd"),
        "color": st.sampled_from(["red", "blue", "gray", ""]),
        "size": st.sampled_from(SIZES),
        "texture": st.sampled_from(TEXTURES[:1]),
        "variant": st.sampled_from(["1", "2", ""]),
    }
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(LABELS, st.integers(0, 80)), min_size=1, max_size=90),
    st.sampled_from(["color", "size"]),
    st.sampled_from(["released", "described"]),
    st.randoms(use_true_random=False),
)
def test_no_picture_is_on_both_sides_of_a_trial(pictures, attribute, protocol, rng):
    images = [
        LabelledImage(str(at), "", str(pixels), it) for at, (it, pixels) in enumerate(pictures)
    ]

    def draw(images):
        labels = Labels(ImageSet(images=tuple(images), origin="own", attributes=("color", "size")))
        return PAPER.trials(Task("any", attribute, "prototype", protocol).at(0), labels)

    drawn, shuffled = draw(images), draw(rng.sample(images, len(images)))
    assert np.array_equal(drawn.choices, shuffled.choices)
    for at in range(0, len(drawn), 7):
        pools = [(drawn.probes, drawn.probe[at])]
        pools += [(drawn.candidates, entry) for entry in drawn.choices[at] if entry >= 0]
        probe, target, *others = [
            [drawn.labels.images[i] for i in pool.rows(e)] for pool, e in pools
        ]
        digests = [image.digest for side in (probe, target, *others) for image in side]
        assert len(set(digests)) == len(digests)
        [value] = {image.label(attribute) for image in probe + target}
        assert others
        assert all(len(side) == len(target) > 0 for side in others)
        assert not {value, ""} & {image.label(attribute) for side in others for image in side}
