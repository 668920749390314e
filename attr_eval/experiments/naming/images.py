"""Each color of the survey as a flat patch, or on a rendered object."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
lazy from coloraide import Color

from attr_eval.progress import Progress
from attr_eval.stimuli import ladders
from attr_eval.stimuli.pixels import WHITE
from attr_eval.stimuli.rendering.collection import RenderedSource, renderer_digest
from attr_eval.stimuli.rendering.drawing import Drawing, Drawn
from attr_eval.stimuli.rendering.settings import RenderSettings, rgb
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.digests import read_digest
lazy from attr_eval.stimuli.ladders.photographs import painted
lazy from attr_eval.stimuli.rendering.studio import SMOOTH, frame

PATCH = "patch"
# Things that come in any color, so that no word is likelier for what they are.
OBJECTS = ("pillow", "pitcher", "suitcase", "vase")
SIDE, PATCH_MARGIN, OBJECT_EXTENT = 224, 40, 0.85


def images_of(
    labels: Mapping[str, dict[str, str]], things: Sequence[str], progress: Progress
) -> ImageSet:
    """An image for each color in `labels`. The `things` take turns."""
    source, colors = RenderedSource(RenderSettings()), list(labels)
    paints = {thing: colors[at :: len(things)] for at, thing in enumerate(things)}
    shapes = source.shape_digests([thing for thing in things if thing != PATCH])
    modules = Path(__file__), Path(ladders.__file__).with_name("photographs.py")
    code = [*map(read_digest, modules), renderer_digest()]
    keys = {thing: [SIDE, paints[thing], shapes.get(thing), code] for thing in things}
    drawing = Drawing("colors", ["paint"], partial(_draw, source, paints), _file_name)
    images = tuple(
        image._replace(
            labels={**image.labels, "thing": image.label("class"), **labels[image.label("paint")]}
        )
        for image in drawing.images(keys, progress)
    )
    return ImageSet(images=images, origin="builtin", attributes=("color",), shareable=True)


def _draw(source: RenderedSource, paints: Mapping[str, list[str]], thing: str) -> Iterator[Drawn]:
    if thing == PATCH:
        for color in paints[thing]:
            pixels = np.full((SIDE, SIDE, 3), WHITE, dtype=np.uint8)
            pixels[PATCH_MARGIN:-PATCH_MARGIN, PATCH_MARGIN:-PATCH_MARGIN] = rgb(color)
            yield pixels, [color]
        return
    [framed] = frame(source.subject(thing), [SMOOTH])
    layers = framed.at_extent(OBJECT_EXTENT).trace(SIDE)
    for color in paints[thing]:
        # The lit surface gets the color, not the paint: shade would turn orange into brown.
        lightness, chroma, hue = Color(color).convert("lch").coords(nans=False)
        yield painted(layers, (lightness, chroma, hue), WHITE), [color]


def _file_name(labels: Mapping[str, str]) -> str:
    return f"{labels['class']}_{labels['paint'].removeprefix('#')}.png"
