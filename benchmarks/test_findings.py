"""What the docs say of the built-in images and of bf16. These use and fill your own cache."""

import numpy as np
import pytest

from attr_eval import evaluate
from attr_eval.models.catalog import choose_models
from attr_eval.options import RunOptions
from attr_eval.runner.direct import open_session
from attr_eval.stimuli.rendering.settings import RenderSettings
from attr_eval.stimuli.rendering.shapes import Shape
from attr_eval.storage.settings import read_toml

pytestmark = pytest.mark.parametrize("name", ["clip", "siglip"])


@pytest.fixture
def own_cache():
    """Nothing is timed here, so stored embeddings will do."""


@pytest.fixture(scope="module")
def harness():
    with open_session(RunOptions(), choose_models([], [])) as session:
        yield session.harness


def test_what_bf16_costs(name, record):
    exact, quick = (evaluate(name, classes="quick", precision=each) for each in ("fp32", "bf16"))
    moves = (exact.accuracy - quick.accuracy).abs()
    record(f"{name}, bf16: the most that a quick case moves", moves.max(), unit="points")
    record(f"{name}, bf16: the mean move", moves.mean(), unit="points")


def test_the_shapes_are_recognized(name, harness, record):
    """Given all 67 names in ordinary English, on the smooth medium and large images."""
    files = RenderSettings().shape_files()
    shown = harness.stimuli.images("synthetic").where(
        lambda image: image.label("texture") == "smooth" and image.label("size") != "small"
    )
    names = harness.embedder(name).prompts([read_toml(f, Shape).english for f in files.values()])
    cosines = harness.embedder(name).images(shown.images) @ names.T
    true = np.array([list(files).index(each) for each in shown.column("class")])
    ranks = (cosines > cosines[np.arange(len(true)), true, None]).sum(axis=1)
    first, worst = (ranks == 0).mean(), min((ranks[true == at] < 5).mean() for at in set(true))
    record(f"{name} names the shape", 100 * first, unit="%")
    record(f"{name} has it in its top five, in the worst class", 100 * worst, unit="%")
    if name == "siglip":
        assert first >= 0.75
        assert worst >= 0.5
