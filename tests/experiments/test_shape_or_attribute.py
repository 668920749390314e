"""Shape bias, for observers that give known weights to the class and to each attribute."""

import pytest
import toys

import attr_eval
from attr_eval.errors import NotMeasurable


def measure(observer, stimuli, function=attr_eval.evaluate, **keywords):
    keywords = {"experiments": "shape-bias", "seeds": 0, "progress": False, **keywords}
    return function(observer, stimuli=stimuli, **keywords)


def test_the_heavier_cue_wins(toy_set):
    rows = measure(toys.Sees(class_=1, color=2, size=0.5, texture=0.2), toy_set)
    assert dict(zip(rows["attribute"], rows["value"], strict=True)) == {
        "color": 0,
        "size": 100,
        "texture": 100,
    }
    assert set(rows["metric"]) == {"shape bias"}


def test_a_blind_observer_is_at_chance(toy_set):
    assert list(measure(toys.Sees(id=1), toy_set)["value"]) == pytest.approx([50] * 3, abs=4)


def test_the_candidates_differ_in_just_what_they_should(toy_set):
    trials = measure(toys.good(), toy_set, attr_eval.trials, attributes="size")
    design = toys.design()
    for trial in trials.itertuples():
        probe, candidate = (design[int(it[:-4])] for it in (trial.probe, trial.candidate))
        differing = {column for column in probe if probe[column] != candidate[column]}
        if trial.is_target:
            assert differing == {"size", "variant"}
        else:
            assert differing - {"variant"} == {"class"}
    assert trials["probe"].nunique() == len(design)


def test_it_embeds_nothing_beyond_the_paper(toy_set, empty_cache):
    measure(toys.good(), toy_set, experiments="paper")
    observer = toys.good()
    measure(observer, toy_set)
    assert observer.images_seen <= toys.CHECKED


def test_one_class_allows_no_trial(toy_set):
    with pytest.raises(NotMeasurable, match="lack one of the two candidates"):
        measure(toys.good(), toy_set, classes="apple")
