"""Photograph one object at every rung of every ladder."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from coloraide import Color
from PIL import Image, ImageOps
from scipy.spatial.transform import Rotation

from attr_eval.stimuli.ladders.design import CHROMA, EXTENT, LADDERS, LIGHTNESS, MATCHED, TOTAL_AREA
from attr_eval.stimuli.pixels import Pixels, Rgb
from attr_eval.stimuli.rendering import tracer
from attr_eval.stimuli.rendering.field import Array
from attr_eval.stimuli.rendering.settings import Bumps, Pose, RenderSettings, rgb
from attr_eval.stimuli.rendering.studio import SMOOTH, Framed, frame
from attr_eval.stimuli.rendering.tracer import COVER, TINT
from attr_eval.stimuli.rendering.variants import Subject

# As the camera sees it. An upright axis would leave a round object, such as a bell, as it was.
TURN_AXIS = np.array([0, 1, 1]) / math.sqrt(2)
LIGHTNESS_CHROMA = 22.0  # sRGB holds less chroma at the ends of the lightness ladder.
# The object is traced once, this much finer than the frame, for all that only scales or moves it.
MASTER_SCALE, MASTER_EXTENT = 1.5, 0.9
COPY_EXTENT, GAP = 0.18, 0.015  # Shares of the frame: one of twelve copies, and the room around it.

type Box = tuple[float, float, float, float]  # Its middle's x and y, its width and its height.


class Rung(NamedTuple):
    attribute: str
    value: float
    matched: str  # For number, one of MATCHED.
    pixels: Pixels


def turned(subject: Subject, degrees: float) -> Subject:
    pose = subject.pose
    before = Rotation.from_euler("yxz", [pose.yaw, pose.pitch, pose.roll], degrees=True)
    after = Rotation.from_rotvec(TURN_AXIS * degrees, degrees=True) * before
    yaw, pitch, roll = after.as_euler("yxz", degrees=True, suppress_warnings=True)
    return subject._replace(pose=Pose(yaw=yaw, pitch=pitch, roll=roll))


def photograph(
    subject: Subject, hue: float, settings: RenderSettings, rng: np.random.Generator
) -> Iterator[Rung]:
    """`hue` is the object's own, and `rng` places its copies."""
    side, background = settings.resolution, rgb(settings.background)
    color, highest = (LIGHTNESS, CHROMA, hue), LADDERS["roughness"].rungs[-1]
    bumps = Bumps(height=highest / 1000, density=settings.bumps.density)
    smooth, rough = (_with_gloss(each, 0) for each in frame(subject, [SMOOTH, bumps]))

    def traced(framed: Framed) -> Array:
        return framed.at_extent(EXTENT).trace(side)

    plain = traced(smooth)
    master = smooth.at_extent(MASTER_EXTENT).trace(round(side * MASTER_SCALE))
    picture = Image.fromarray(painted(master, color, background))
    picture = ImageOps.expand(picture, picture.width // 4, background)

    def pixels_at(attribute: str, value: float, matched: str) -> Pixels:
        match attribute:
            case "hue":
                return painted(plain, (LIGHTNESS, CHROMA, hue + value), background)
            case "lightness":
                return painted(plain, (value, LIGHTNESS_CHROMA, hue), background)
            case "saturation":
                return painted(plain, (LIGHTNESS, value, hue), background)
            case "roughness":
                layers = traced(_between(smooth, rough, value / highest)) if value else plain
                return painted(layers, color, background)
            case "gloss":
                layers = traced(_with_gloss(smooth, value / 100)) if value else plain
                return painted(layers, color, background)
            case "size":
                boxes = [(0.5, 0.5, value, value)]
            case "elongation":
                boxes = [(0.5, 0.5, EXTENT / math.sqrt(value), EXTENT * math.sqrt(value))]
            case _:
                share = LADDERS["number"].rungs[-1] / value if matched == TOTAL_AREA else 1
                boxes = _scattered(int(value), COPY_EXTENT * math.sqrt(share), rng)
        return _placed(picture, boxes, side, background)

    for attribute, ladder in LADDERS.items():
        for matched in MATCHED if attribute == "number" else [""]:
            for value in ladder.rungs:
                yield Rung(attribute, value, matched, pixels_at(attribute, value, matched))


def _with_gloss(framed: Framed, gloss: float) -> Framed:
    """Parts with a color of their own, such as eyes, keep their own gloss too."""
    parts = framed.scene.parts.copy()
    parts["gloss"][parts["paint"][:, TINT] > 0] = gloss
    return framed._replace(scene=framed.scene._replace(parts=parts))


def _between(smooth: Framed, rough: Framed, share: float) -> Framed:
    """The view widens as the bumps rise, so that the object keeps its extent."""
    x, y, side = (a + (b - a) * share for a, b in zip(smooth.view[1:], rough.view[1:], strict=True))
    surface = rough.surface._replace(bump_height=rough.surface.bump_height * share)
    return Framed(smooth.scene, surface, smooth.view._replace(x=x, y=y, side=side))


@cache
def _srgb_levels() -> Array:
    light = [Color("srgb", [level / 255] * 3).convert("srgb-linear")[0] for level in range(256)]
    levels: Array = np.interp(np.linspace(0, 1, 2**14), light, np.arange(256.0))
    return levels


def painted(layers: Array, lch: tuple[float, float, float], background: Rgb) -> Pixels:
    """Mix the paint so that the lit surface has this color on average.

    With one paint for all, bumps would darken the object and gloss would lighten it.
    """
    wanted = np.array(Color("lch", lch).convert("srgb-linear").coords())
    lit = layers[(layers[..., COVER] == 1) & (layers[..., TINT] > 0)][::3]
    paint = wanted
    for _ in range(4 if len(lit) else 0):
        light = np.minimum(lit[:, :TINT] + lit[:, TINT, None] * paint, 1)
        paint = paint * wanted / np.cbrt(light).mean(axis=0) ** 3  # CIELAB goes by cube roots.
    pixels = np.empty((*layers.shape[:2], 3), dtype=np.uint8)
    tracer.tint(layers, paint, np.array(background, dtype=np.float64), _srgb_levels(), pixels)
    return pixels


def _scattered(count: int, extent: float, rng: np.random.Generator) -> list[Box]:
    """Squares in random places that touch neither each other nor the frame."""
    edge = extent / 2 + GAP
    while True:
        free, boxes = rng.uniform(edge, 1 - edge, (400, 2)), []
        while len(free):
            boxes.append((free[0, 0], free[0, 1], extent, extent))
            if len(boxes) == count:
                return boxes
            free = free[np.abs(free - free[0]).max(axis=1) > extent + GAP]


def _placed(picture: Image.Image, boxes: list[Box], side: int, background: Rgb) -> Pixels:
    """Fit the object's square to each box, to a fraction of a pixel: the finest steps need that."""
    page = Image.new("RGB", (side, side), background)
    square = side * MASTER_SCALE * MASTER_EXTENT
    for box in boxes:
        middle, size = side * np.array(box).reshape(2, 2)
        corners = np.array([np.floor(middle - size / 2), np.ceil(middle + size / 2)])
        source = (picture.width / 2 + (corners - middle) * square / size).clip(0, picture.width)
        (left, top), (right, bottom) = corners.astype(int).tolist()
        patch = picture.resize(
            (right - left, bottom - top), Image.Resampling.HAMMING, tuple(source.ravel())
        )
        page.paste(patch, (left, top))
    return np.asarray(page)
