"""The error analysis and the pooling of seeds, on numbers that are worked out here."""

import pytest
from toys import Sees, design, direction, write_set

from attr_eval.core.case import Case
from attr_eval.core.measurement import Measurement
from attr_eval.core.pooled import pool
from attr_eval.models.catalog import spec_of_object
from attr_eval.options import RunOptions
from attr_eval.runner.direct import open_session


def test_a_model_that_calls_small_things_large(tmp_path):
    encoder = Sees()
    encoder.vector = lambda labels: direction(labels["size"].replace("small", "large"))
    options = RunOptions(stimuli=str(write_set(tmp_path, design(["cup", "mug"], colors=["red"]))))
    with open_session(options, {"m": spec_of_object(encoder, "m")}) as session:
        measured = session.harness.measure(Case("m", "size", "textvision", "described"))
    # Each size has 2 classes × 2 textures × 2 variants.
    assert measured.confusion == {
        "large": {"large": 8},
        "medium": {"medium": 8},
        "small": {"large": 8},
    }
    by_value = {
        size: (it.trials, it.accuracy, it.predicted) for size, it in measured.per_value.items()
    }
    assert by_value == {"large": (8, 100, 66.6667), "medium": (8, 100, 33.3333), "small": (8, 0, 0)}
    assert measured.accuracy == 66.6667


def test_seeds_are_pooled_class_by_class():
    pooled = pool(
        [
            Measurement(value=a / 2 + b / 2, trials=10, per_class={"a": a, "b": b})
            for a, b in ((40, 60), (44, 60), (48, 60))
        ]
    )
    # The seeds' means are 50, 52 and 54. The classes' are 44 and 60, and t(1) is 12.706.
    assert (pooled.value, pooled.sd, pooled.trials) == (52, 2, 30)
    assert pooled.margin == pytest.approx(12.706 * 8, abs=0.01)


@pytest.mark.parametrize(("margin", "above"), [(4, True), (5, False), (None, None)])
def test_above_chance_means_the_whole_interval(margin, above):
    assert (
        Measurement(value=30, margin=margin, chance=25, trials=1, per_class={}).above_chance
        is above
    )
