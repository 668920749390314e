"""Thresholds on a manifest's numeric column, for observers whose answer is known."""

import itertools

import numpy as np
import pytest
import toys
from running import run

import attr_eval
from attr_eval.errors import AttrEvalError
from attr_eval.stimuli.ladders.design import PLACES


class Reads:
    """Reads one number with Gaussian noise, and turns it into an angle."""

    def __init__(self, column, sigma):
        self.column, self.sigma = column, sigma
        self.fingerprint = f"{column} {sigma}"

    def encode_images(self, images):
        labels = [toys.labels_in(image) for image in images]
        read = [float(it[self.column]) + self.sigma * toys.direction(it["id"])[0] for it in labels]
        return np.stack([np.cos(np.divide(read, 50)), np.sin(np.divide(read, 50))], axis=1)


def sharp():
    return Reads("blur", 2)


def dull():
    return Reads("blur", 4)


def graded(classes, blurs=PLACES, variants="12", contrasts=(1,)):
    rows = itertools.product(range(classes), blurs, variants, contrasts)
    return [{"class": f"c{c}", "blur": b, "variant": v, "contrast": k} for c, b, v, k in rows]


def thresholds(observer, manifest, attributes="blur", function=attr_eval.evaluate):
    keywords = {"stimuli": manifest, "attributes": attributes, "progress": False}
    return function(observer, experiments="thresholds", **keywords)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return toys.write_set(tmp_path_factory.mktemp("graded"), graded(80))


@pytest.mark.parametrize("sigma", [2, 6])
def test_gaussian_noise_gives_a_threshold_of_2_02_sigma(many, sigma):
    [row] = thresholds(Reads("blur", sigma), many).itertuples()
    assert (row.metric, row.trials) == ("threshold", 80 * 8 * 7 * 2)
    assert row.value == pytest.approx(2.02 * sigma, rel=0.15)
    assert row.ci_low < row.value < row.ci_high


def test_an_attribute_that_is_not_seen_has_no_threshold(tmp_path):
    manifest = toys.write_set(tmp_path, graded(10, (0, 10, 40), contrasts=(0.1, 0.2, 0.3, 0.9)))
    rows = thresholds(Reads("blur", 1), manifest, "blur,contrast").set_index("attribute")
    assert rows["value"].isna().to_dict() == {"blur": False, "contrast": True}

    trials = thresholds(Reads("blur", 1), manifest, "blur,contrast", attr_eval.trials)
    blind = trials[trials["is_target"] & (trials["attribute"] == "contrast")]
    assert blind["credit"].mean() == pytest.approx(0.5, abs=0.05)
    assert sorted(set(blind["step"])) == [0.1, 0.2, 0.6, 0.7, 0.8]


def test_images_with_the_same_labels_are_views_of_each_other(tmp_path):
    rows = [{"class": it["class"], "blur": it["blur"]} for it in graded(2)]
    [row] = thresholds(sharp(), toys.write_set(tmp_path, rows)).itertuples()
    assert row.trials == 2 * 8 * 7 * 2


def test_a_number_may_be_spelled_in_several_ways(tmp_path):
    rows = graded(2, (-1, 0.3, 1000, ""), "1") + graded(2, ("-1,0", 0.1 + 0.2, "1e+03", "NA"), "2")
    observer = toys.Sees(id=1)
    trials = thresholds(observer, toys.write_set(tmp_path, rows), function=attr_eval.trials)
    assert trials["step"].value_counts().to_dict() == {1.3: 16, 999.7: 16, 1001: 16}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (graded(2, variants="1"), "16 images with no second view at the same blur"),
        (graded(2, (1, 2, 3, "high")), "has 'high' among its numbers"),
        (graded(1, range(41)), "has 41 values, and a ladder may have 40"),
    ],
)
def test_a_column_that_gives_no_ladder_is_refused(tmp_path, rows, message):
    with pytest.raises(AttrEvalError, match=message):
        thresholds(sharp(), toys.write_set(tmp_path, rows))


def test_images_without_numbers_say_what_they_lack(toy_set):
    with pytest.raises(AttrEvalError, match="need a column with 3 or more numbers"):
        thresholds(toys.good(), toy_set, ())


def test_a_higher_threshold_is_a_regression_and_a_lower_one_is_not(tmp_path, request):
    manifest = toys.write_set(tmp_path / "images", graded(8))

    def measure(name, factory, *more):
        return run(
            tmp_path / name,
            *("--experiment", "thresholds", "--stimuli", manifest, "--attribute", "blur"),
            *("--model", f"toy=python:{request.path.stem}:{factory}", "-k", "toy", *more),
            PYTHONPATH=request.path.parent,
        )

    assert measure("first", "sharp").status == 0
    worse = measure("worse", "dull", "--baseline", tmp_path / "first")
    assert (worse.status, worse.column("regression")) == (1, ["regressed"]), worse.output
    better = measure("better", "sharp", "--baseline", worse.folder)
    assert (better.status, better.column("regression")) == (0, ["gained"]), better.output
    assert (better.folder / "figures" / "thresholds.png").exists()
    assert not list(better.folder.glob("thumbnails/*"))  # They may be private.
