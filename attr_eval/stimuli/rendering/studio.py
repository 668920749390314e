"""Frame one variant at each size and texture, and photograph it in every color."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from attr_eval.errors import StimulusError
from attr_eval.stimuli.design import SIZES, TEXTURES
from attr_eval.stimuli.pixels import Pixels
from attr_eval.stimuli.rendering import tracer
from attr_eval.stimuli.rendering.field import Array, Scene
from attr_eval.stimuli.rendering.scene import GAMMA, build_scene, linear, rotation
from attr_eval.stimuli.rendering.settings import Bumps, RenderSettings, rgb
from attr_eval.stimuli.rendering.tracer import Surface, View
from attr_eval.stimuli.rendering.variants import Subject

# Under `size_rule = "pixels"`: well inside the paper's bins, so that highlights cannot tip them.
# An object gets the higher share if it then still fits the frame, and is cut only for the lower.
PIXEL_SHARES = {"small": (0.02, 0.10), "medium": (0.23, 0.40), "large": (0.76, 0.80)}
FULLEST_EXTENT = 0.97
MAX_ZOOM = 6
WHOLE_SCENE = 4.6
SMOOTH = Bumps(height=0)
TO_LEVEL = 255 * np.linspace(0, 1, 2**14) ** (1 / GAMMA)


class Shot(NamedTuple):
    color: str
    size: str
    texture: str
    pixels: Pixels


class Framed(NamedTuple):
    """An object with its surface, and the smallest square view that holds it."""

    scene: Scene
    surface: Surface
    view: View

    def at_extent(self, extent: float) -> Framed:
        """The object's longer side takes this share of the frame's."""
        return self._replace(view=self.view._replace(side=self.view.side / extent))

    def trace(self, resolution: int) -> Array:
        """The object's light, which `paint` turns into pixels of any color."""
        layers = np.zeros((resolution, resolution, 5))
        tracer.trace(*self, layers)
        return layers


def frame(subject: Subject, textures: Iterable[Bumps]) -> Iterator[Framed]:
    """The subject with each of these surfaces in turn."""
    scene, pose = build_scene(subject.variant, subject.stretch), subject.pose
    axes = rotation((pose.pitch, 0, pose.roll)) @ rotation((0, pose.yaw, 0))
    tile = tracer.bump_tile()
    loose = _tighten(scene, Surface(0.0, 0.0, tile), View(axes, 0.0, 0.0, WHOLE_SCENE), 96)
    for bumps in textures:
        surface = Surface(bumps.height * loose.side, bumps.density / loose.side, tile)
        roomy = loose._replace(side=loose.side * 1.1 + 2 * surface.bump_height)
        yield Framed(scene, surface, _tighten(scene, surface, roomy, 200))


def paint(layers: Array, color: str, background: str) -> Pixels:
    pixels = np.empty((*layers.shape[:2], 3), dtype=np.uint8)
    behind = np.array(rgb(background), dtype=np.float64)
    tracer.tint(layers, linear(color), behind, TO_LEVEL, pixels)
    return pixels


def photograph(subject: Subject, settings: RenderSettings) -> Iterator[Shot]:
    posed = subject._replace(pose=subject.pose + settings.pose)
    for texture, tight in zip(TEXTURES, frame(posed, [SMOOTH, settings.bumps]), strict=True):
        for size in SIZES:
            if settings.size_rule == "extent":
                sized = tight.at_extent(getattr(settings.extents, size))
            else:
                sized = tight._replace(view=_zoom_to_share(*tight, *PIXEL_SHARES[size]))
            layers = sized.trace(settings.resolution)
            for color, value in settings.colors.items():
                yield Shot(color, size, texture, paint(layers, value, settings.background))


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
