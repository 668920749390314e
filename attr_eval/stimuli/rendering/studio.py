"""Frame one variant at each size and texture, and photograph it in every color."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from attr_eval.errors import StimulusError
from attr_eval.stimuli.design import SIZES, TEXTURES
from attr_eval.stimuli.pixels import Pixels
from attr_eval.stimuli.rendering import tracer
from attr_eval.stimuli.rendering.field import Array, Scene
from attr_eval.stimuli.rendering.scene import GAMMA, build_scene, linear, rotation
from attr_eval.stimuli.rendering.settings import RenderSettings, rgb
from attr_eval.stimuli.rendering.shapes import Variant
from attr_eval.stimuli.rendering.tracer import Surface, View

# Under `size_rule = "pixels"`: well inside the paper's bins, so that highlights cannot tip them.
# An object gets the higher share if it then still fits the frame, and is cut only for the lower.
PIXEL_SHARES = {"small": (0.02, 0.10), "medium": (0.23, 0.40), "large": (0.76, 0.80)}
FULLEST_EXTENT = 0.97
MAX_ZOOM = 6
WHOLE_SCENE = 4.6
TO_LEVEL = 255 * np.linspace(0, 1, 2**14) ** (1 / GAMMA)


class Shot(NamedTuple):
    color: str
    size: str
    texture: str
    pixels: Pixels


def photograph(variant: Variant, settings: RenderSettings) -> Iterator[Shot]:
    scene = build_scene(variant)
    own, added = variant.pose, settings.pose
    turned = rotation((0, own.yaw + added.yaw, 0))
    axes = rotation((own.pitch + added.pitch, 0, own.roll + added.roll)) @ turned
    smooth = Surface(0.0, 0.0, tracer.bump_tile())
    rough = _tighten(scene, smooth, View(axes, 0.0, 0.0, WHOLE_SCENE), 96)
    bumpy = smooth._replace(
        bump_height=settings.bumps.height * rough.side,
        bump_frequency=settings.bumps.density / rough.side,
    )
    background = np.array(rgb(settings.background), dtype=np.float64)
    shape = (settings.resolution, settings.resolution)

    for texture, surface in zip(TEXTURES, (smooth, bumpy), strict=True):
        roomy = rough._replace(side=rough.side * 1.1 + 2 * surface.bump_height)
        tight = _tighten(scene, surface, roomy, 200)
        for size in SIZES:
            if settings.size_rule == "extent":
                view = tight._replace(side=tight.side / getattr(settings.extents, size))
            else:
                view = _zoom_to_share(scene, surface, tight, *PIXEL_SHARES[size])
            layers = np.zeros((*shape, 5))
            tracer.trace(scene, surface, view, layers)
            for color, value in settings.colors.items():
                pixels = np.empty((*shape, 3), dtype=np.uint8)
                tracer.tint(layers, linear(value), background, TO_LEVEL, pixels)
                yield Shot(color, size, texture, pixels)


def _outline(scene: Scene, surface: Surface, view: View, side: int) -> Array:
    covered = np.empty((side, side), dtype=np.bool_)
    tracer.trace_outline(scene, surface, view, covered)
    return covered


def _tighten(scene: Scene, surface: Surface, view: View, side: int) -> View:
    """The smallest square view that holds the whole object."""
    rows, columns = np.nonzero(_outline(scene, surface, view, side))
    if not len(rows):
        raise StimulusError("Nothing is left to see. Check its `cut`, `within` and `carve` solids.")
    pixel = view.side / side
    return View(
        view.axes,
        float(view.x + (columns.min() + columns.max() + 1 - side) / 2 * pixel),
        float(view.y - (rows.min() + rows.max() + 1 - side) / 2 * pixel),
        float((max(np.ptp(rows), np.ptp(columns)) + 0.5) * pixel),
    )


def _zoom_to_share(scene: Scene, surface: Surface, tight: View, least: float, most: float) -> View:
    """A view of which the object covers at least `least`, if any does at up to MAX_ZOOM."""
    covered = _outline(scene, surface, tight, 256)
    share = float(np.clip(covered.mean() * FULLEST_EXTENT**2, least, most))
    if covered.mean() >= share:
        return tight._replace(side=tight.side * float(np.sqrt(covered.mean() / share)))
    sums = np.pad(covered.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    for width in range(len(covered), len(covered) // MAX_ZOOM, -2):
        counts = sums[width:, width:] - sums[:-width, width:]
        counts -= sums[width:, :-width] - sums[:-width, :-width]
        if counts.max() >= share * width**2:
            break
    row, column = np.unravel_index(counts.argmax(), counts.shape)
    pixel = tight.side / len(covered)
    return View(
        tight.axes,
        float(tight.x + (column + (width - len(covered)) / 2) * pixel),
        float(tight.y - (row + (width - len(covered)) / 2) * pixel),
        width * pixel,
    )
