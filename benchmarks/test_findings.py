"""What the docs say of the built-in images and of bf16. These use and fill your own cache."""

import itertools

import numpy as np
import pytest

from attr_eval import evaluate
from attr_eval.api import harness_of
from attr_eval.core.case import Case
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.options import Options
from attr_eval.progress import silent
from attr_eval.stimuli.rendering.settings import RenderSettings
from attr_eval.stimuli.rendering.shapes import Shape
from attr_eval.storage.settings import read_toml

pytestmark = pytest.mark.parametrize("name", ["clip", "siglip"])


@pytest.fixture
def own_cache():
    """Nothing is timed here, so stored embeddings will do."""


@pytest.fixture(scope="module")
def harness():
    with harness_of(BUILTIN_MODELS, Options(), Stimuli.open(Options()), silent) as opened:
        yield opened


def test_what_bf16_costs(name, record):
    exact, quick = (evaluate(name, classes="quick", precision=each) for each in ("fp32", "bf16"))
    moves = (exact.accuracy - quick.accuracy).abs()
    record(f"{name}, bf16: the most that a quick case moves", moves.max(), unit="points")
    record(f"{name}, bf16: the mean move", moves.mean(), unit="points")


def test_the_shapes_are_recognized(name, harness, record):
    """Given all 67 names in ordinary English, on the smooth medium and large images."""
    files = RenderSettings().shape_files()
    shown = harness.material.images("synthetic").where(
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


@pytest.mark.parametrize(("attribute", "axis"), [("color", 1), ("size", 2), ("texture", 3)])
def test_form_competes_with_the_attribute(name, attribute, axis, harness, record):
    """Why the prototype tests of `released` fall short of the paper on these images."""
    case = Case(name, attribute, "prototype")
    # A lineup is sorted by class, color, size, texture and variant.
    vectors = harness.embedder(name).images(harness.material.lineup(case).images)
    grid = np.moveaxis(vectors.reshape(67, 9, 3, 2, 2, -1), axis, 1)
    likeness = (grid[..., 0, :] * grid[..., 1, :]).sum(axis=-1)
    by_class = likeness.mean(axis=(1, 2, 3))
    accuracy = np.array(list(harness.measure(case).per_class.values()))
    thirds = [accuracy[part].mean() for part in np.array_split(by_class.argsort(), 3)]

    def beats(variant):
        """How often the query is nearer to a probe of variant 1 than one distractor is."""
        probes, rivals = grid[..., 0, :], grid[..., variant, :]
        pairs = itertools.permutations(range(grid.shape[1]), 2)
        wins = [likeness[:, a] > (probes[:, a] * rivals[:, b]).sum(axis=-1) for a, b in pairs]
        return 100 * np.mean(wins)

    what = f"{name}, {attribute}:"
    record(f"{what} query beats a distractor of its own variant", beats(1), unit="%")
    record(f"{what} query beats one of the probe's variant", beats(0), unit="%")
    record(f"{what} the third of classes with the least alike variants", thirds[0], unit="%")
    record(f"{what} the third with the most alike", thirds[2], unit="%")
