"""Which objects stand for a class, and how they are turned and stretched."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import PositiveInt

from attr_eval.stimuli.rendering.settings import BUILTIN_SHAPES, Pose, RenderSettings
from attr_eval.storage.settings import Strict, read_toml
lazy from attr_eval.stimuli.rendering.shapes import Shape, Variant

# The natural log of the ratio of two turned variants' heights, for each degree between them.
STRETCH_PER_DEGREE = 0.008


class Subject(NamedTuple):
    variant: Variant
    pose: Pose  # In place of the variant's own.
    stretch: float = 1  # A factor on its height.

    def changed(self, yaw: float = 0, stretch: float = 1) -> Subject:
        return Subject(self.variant, self.pose + Pose(yaw=yaw), self.stretch * stretch)


class Middle(Strict):
    variant: PositiveInt
    yaw: float


class Middles(Strict):
    middle: dict[str, Middle]


def middle_of(path: Path) -> Middle | None:
    """None for a user's shape file, even one that replaces a built-in class."""
    return _middles()[path.stem] if path.parent == BUILTIN_SHAPES else None


def chosen_subject(path: Path) -> Subject:
    """The one object that stands for the class of this shape file, in its middle pose."""
    variants = read_toml(path, Shape).variant
    if middle := middle_of(path):
        chosen = variants[middle.variant - 1]
        return Subject(chosen, chosen.pose.model_copy(update={"yaw": middle.yaw}))
    return Subject(variants[0], variants[0].pose)


def variants_of(path: Path, settings: RenderSettings) -> list[Subject]:
    modelled = read_toml(path, Shape).variant
    if len(modelled) > 1 and (settings.variants == "modelled" or not middle_of(path)):
        return [Subject(variant, variant.pose) for variant in modelled]
    subject, half = chosen_subject(path), settings.distance / 2
    return [subject.changed(yaw, math.exp(yaw * STRETCH_PER_DEGREE)) for yaw in (-half, half)]


@cache
def _middles() -> dict[str, Middle]:
    return read_toml(Path(__file__).with_name("middle_poses.toml"), Middles).middle
