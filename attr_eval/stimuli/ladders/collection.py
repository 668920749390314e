"""The ladders of many classes, as one set of images."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from attr_eval.errors import OptionError, StimulusError
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, CLASSES
from attr_eval.stimuli.labels import path_safe
from attr_eval.stimuli.ladders.design import LADDERS
from attr_eval.stimuli.rendering.collection import RenderedSource, renderer_digest
from attr_eval.stimuli.rendering.drawing import Drawing, Drawn
from attr_eval.stimuli.rendering.settings import rgb
from attr_eval.stimuli.rendering.variants import middle_of
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.digests import digest_of, read_digest
lazy from attr_eval.stimuli.ladders.measures import measure
lazy from attr_eval.stimuli.ladders.photographs import photograph, turned

# Raise this when the ladders are drawn differently, so that a comparison can name it as the cause.
LADDERS_VERSION = 1
DEFAULT_TURN = 15.0
MEASURED = (*LADDERS, "area")
COLUMNS = ("ladder", "variant", *LADDERS, "matched", *(f"measured {name}" for name in MEASURED))


def read_turn(text: str) -> float:
    try:
        turn = float(text or DEFAULT_TURN)
    except ValueError:
        turn = math.nan
    if not 1 <= turn <= 90:
        raise OptionError(f"Cannot use --turn {text}. Give a number of degrees from 1 to 90.")
    return turn


def default_classes(source: RenderedSource) -> list[str]:
    """The 23 of the paper's class tests, and those that the user added."""
    return [name for name in source.classes if name in CLASS_TEST_CLASSES or name not in CLASSES]


def load_ladders(
    source: RenderedSource, classes: Sequence[str], turn: float, progress: Progress = silent
) -> ImageSet:
    used = {"background", "bumps", "pose", "renderer", "resolution"}
    settings = {name: value for name, value in source.recorded_settings.items() if name in used}
    settings |= {"ladders": LADDERS_VERSION, "turn": turn}
    modules = ("collection", "design", "measures", "photographs")
    code = [read_digest(Path(__file__).with_name(f"{name}.py")) for name in modules]
    code += [renderer_digest(), version("pillow"), version("coloraide")]
    shapes, files = source.shape_digests(classes), source.settings.shape_files()
    keys = {
        name: [settings, name, shape, repr(middle_of(files[name])), code]
        for name, shape in shapes.items()
    }
    drawing = Drawing("ladders", COLUMNS, partial(_draw, source, turn), _file_name)
    return ImageSet(
        images=drawing.images(keys, progress),
        origin=source.origin,
        attributes=(*LADDERS, "matched"),
        settings=settings,
        shapes=shapes,
        shareable=source.settings.shapes is None,
    )


def _draw(source: RenderedSource, turn: float, name: str) -> Iterator[Drawn]:
    # Each class has a hue of its own, so that a threshold holds for more than one color.
    rng = np.random.default_rng(int(digest_of(name)[:16], 16))
    subject, hue = source.subject(name), float(rng.integers(360))
    for variant, degrees in (("1", -turn / 2), ("2", turn / 2)):
        try:
            rungs = list(photograph(turned(subject, degrees), hue, source.settings, rng))
        except StimulusError as error:
            raise StimulusError(f"The ladders of {name}: {error}") from None
        for attribute, value, matched, pixels in rungs:
            measured = measure(pixels, rgb(source.settings.background))
            labels = {f"measured {what}": f"{number:.5g}" for what, number in measured.items()}
            labels |= {"ladder": attribute, "variant": variant, "matched": matched}
            labels[attribute] = f"{value:g}"
            yield pixels, [labels.get(column, "") for column in COLUMNS]


def _file_name(labels: Mapping[str, str]) -> str:
    name, ladder = path_safe(labels["class"]), labels["ladder"]
    parts = (name, ladder, labels["matched"].replace(" ", "-"), labels[ladder], labels["variant"])
    return f"{name}/{'_'.join(filter(None, parts))}.png"
