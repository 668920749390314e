import numpy as np
import pytest
from one_hot import OneHot
from sklearn.linear_model import Ridge
from toys import CLASSES, COLORS, design, direction, labels_in, write_set

from attr_eval import evaluate
from attr_eval.measuring import ridge


def probed(observer, manifest, **more):
    rows = evaluate(observer, stimuli=manifest, experiments="probe", progress=False, **more)
    return rows.set_index("attribute")


class Reads:
    def __init__(self, vector_of):
        self.encode_images = lambda images: np.array([vector_of(labels_in(it)) for it in images])


def test_a_faint_attribute_is_read_and_an_absent_one_is_at_chance(toy_set):
    rows = probed(OneHot(class_=5, variant=3, color=0.05), toy_set)
    assert rows.chance.to_dict() == {"color": 11.1111, "size": 33.3333, "texture": 50}
    assert rows.accuracy.to_dict() == {"color": 100, "size": 33.3333, "texture": 50}
    assert rows.trials.tolist() == [432] * 3


@pytest.mark.parametrize("observer", [OneHot(class_=1), OneHot(id=1)], ids=["constant", "noise"])
def test_a_blind_observer_is_at_chance(toy_set, observer):
    rows = probed(observer, toy_set)
    assert rows.accuracy.tolist() == pytest.approx([100 / 9, 100 / 3, 50], abs=6)


def test_a_code_that_differs_in_every_class_does_not_carry_over(toy_set):
    def own_code(labels):
        return np.eye(36)[9 * CLASSES.index(labels["class"]) + COLORS.index(labels["color"])]

    assert probed(Reads(own_code), toy_set).accuracy["color"] == pytest.approx(100 / 9, abs=1e-3)


def test_a_noisy_reading_scores_as_signal_detection_says_however_rare_a_value(tmp_path):
    """The textures lie one deviation either side of the boundary, so Φ(1) = 84.1% are right."""
    rows = design(textures=["smooth"] * 4 + ["bumpy"])

    def reading(labels):
        return [100, (1 if labels["texture"] == "bumpy" else -1) + direction(labels["id"])[0]]

    result = probed(Reads(reading), write_set(tmp_path, rows), attributes="texture")
    assert result.accuracy["texture"] == pytest.approx(84.1, abs=3.5)


@pytest.mark.parametrize("dimensions", [6, 150])
def test_the_scores_are_those_of_a_plain_ridge_fit_on_the_other_classes(dimensions, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.1,))
    rng = np.random.default_rng(0)
    classes, values = np.arange(7).repeat(12), [rng.integers(count, size=84) for count in (3, 2)]
    vectors = rng.normal(size=(84, dimensions)).astype(np.float32)
    x = vectors - vectors.astype(float).reshape(7, 12, -1).mean(axis=1).repeat(12, axis=0)
    for codes, scores in zip(values, ridge.held_out_scores(vectors, classes, values), strict=True):
        for fold in range(5):
            train = classes % 5 != fold
            y = np.eye(codes.max() + 1)[codes[train]]
            plain = Ridge(0.1 * np.square(x[train]).sum() / dimensions).fit(x[train], y / y.mean(0))
            assert scores[~train] == pytest.approx(plain.predict(x[~train]) - 1, abs=1e-5)


def test_a_class_is_scored_without_its_own_labels():
    rng = np.random.default_rng(1)
    classes, values = np.arange(5).repeat(30), np.arange(150) % 3
    vectors = (rng.normal(size=(150, 20)) + np.eye(20)[values]).astype(np.float32)
    shuffled = np.where(classes == 2, rng.permutation(values), values)
    before, after = (ridge.held_out_scores(vectors, classes, [it])[0] for it in (values, shuffled))
    assert after[classes == 2] == pytest.approx(before[classes == 2], abs=1e-6)
    assert after[classes != 2] != pytest.approx(before[classes != 2], abs=1e-3)


def test_blank_labels_and_classes_with_one_value_are_left_out(tmp_path):
    rows = design(sizes=["small", "large", ""]) + design(classes=["ball"], sizes=["small"])
    result = probed(OneHot(size=1, color=1), write_set(tmp_path, rows))
    assert result.loc["size", ["accuracy", "chance", "classes"]].tolist() == [100, 50, 4]
    assert result.loc["color", ["accuracy", "classes"]].tolist() == [100, 5]


def test_too_few_classes_lose_only_the_probe(toy_set):
    given = {"classes": CLASSES[:3], "attributes": "color", "seeds": 0, "progress": False}
    rows = evaluate(OneHot(color=1), stimuli=toy_set, experiments=["paper", "probe"], **given)
    *paper, probe = rows.itertuples()
    assert [row.accuracy for row in paper] == [100, 100]
    assert probe.verdict == "not measured"
    assert "needs 4 classes" in probe.reason


def test_one_fit_serves_every_attribute_and_later_runs(toy_set, empty_cache, monkeypatch):
    fits, fit = [], ridge.held_out_scores
    monkeypatch.setattr(ridge, "held_out_scores", lambda *given: fits.append(1) or fit(*given))
    first = probed(OneHot(color=1, id=2), toy_set)
    assert probed(OneHot(color=1, id=2), toy_set).equals(first)
    assert len(fits) == 1
    assert probed(OneHot(size=1, id=2), toy_set).accuracy["color"] < first.accuracy["color"] / 2
