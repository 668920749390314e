"""The shape file: an object class as named parts. docs/shapes.md describes it for users."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from attr_eval.stimuli.rendering.settings import Color, Pose
from attr_eval.storage.settings import Strict

MAX_COPIES = 1000
Axis = Literal["x", "y", "z"]
Point = tuple[float, float, float]
Lengths = tuple[PositiveFloat, PositiveFloat, PositiveFloat]
Outline = Annotated[list[tuple[float, float]], Field(min_length=3, max_length=200)]
Radius = Annotated[float, Field(ge=0)]


class Repeat(Strict):
    """Each copy is the one before, scaled and turned about the origin, and then moved."""

    count: int = Field(ge=1, le=MAX_COPIES)
    step: Point = (0, 0, 0)
    turn: Point = (0, 0, 0)
    grow: PositiveFloat = 1


class Solid(Strict):
    at: Point | Annotated[list[Point], Field(min_length=1)] = (0, 0, 0)
    rotate: Point = (0, 0, 0)
    scale: Lengths = (1, 1, 1)
    shell: Radius = 0
    cut: list[AnySolid] = Field(default=[], max_length=20)
    within: list[AnySolid] = Field(default=[], max_length=20)
    mirror: Axis | None = None
    repeat: list[Repeat] = Field(default=[], max_length=4)
    does: Literal["add", "carve", "paint"] = "add"
    blend: Radius = 0
    color: Color | None = None  # None takes the color under test.
    shade: float = Field(default=1, ge=0.1, le=1.5)
    gloss: float = Field(default=0.4, ge=0, le=1)

    @property
    def places(self) -> list[Point]:
        return self.at if isinstance(self.at, list) else [self.at]

    @property
    def copies(self) -> int:
        repeats = math.prod(repeat.count for repeat in self.repeat)
        return len(self.places) * repeats * (2 if self.mirror else 1)

    @model_validator(mode="after")
    def _trims_are_plain(self) -> Self:
        for trim in (*self.cut, *self.within):
            unused = trim.model_fields_set & {
                "cut", "within", "does", "blend", "color", "shade", "gloss",
            }  # fmt: skip
            if unused:
                raise ValueError(f"a solid under cut or within takes no {min(unused)!r}")
        if any(trim.copies > 1 for trim in self.within):
            raise ValueError("a solid under within cannot be mirrored or repeated")
        return self


class Sphere(Solid):
    shape: Literal["sphere"]
    radius: PositiveFloat


class Ellipsoid(Solid):
    shape: Literal["ellipsoid"]
    radii: Lengths


class Box(Solid):
    shape: Literal["box"]
    size: Lengths
    round: Radius = 0


class Cylinder(Solid):
    shape: Literal["cylinder"]
    radius: PositiveFloat
    height: PositiveFloat
    round: Radius = 0


class Torus(Solid):
    shape: Literal["torus"]
    radius: PositiveFloat
    thickness: PositiveFloat
    arc: float = Field(default=360, gt=0, le=360)


class Tube(Solid):
    shape: Literal["tube"]
    path: list[Point] = Field(min_length=2, max_length=100)
    radius: PositiveFloat | list[PositiveFloat]
    smooth: bool = False

    @model_validator(mode="after")
    def _a_radius_for_each_point(self) -> Self:
        if isinstance(self.radius, list) and len(self.radius) != len(self.path):
            raise ValueError("give one radius, or one for each point of the path")
        return self


class Lathe(Solid):
    shape: Literal["lathe"]
    profile: Outline
    smooth: bool = False


class Slab(Solid):
    shape: Literal["slab"]
    outline: Outline
    depth: PositiveFloat
    round: Radius = 0
    smooth: bool = False


AnySolid = Annotated[
    Sphere | Ellipsoid | Box | Cylinder | Torus | Tube | Lathe | Slab, Field(discriminator="shape")
]


class Variant(Strict):
    pose: Pose = Pose()
    parts: dict[str, AnySolid]

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        parts = self.parts.values()
        if not any(part.does == "add" for part in parts):
            raise ValueError("a variant needs a part that adds something")
        if all(part.color or part.does == "carve" for part in parts):
            raise ValueError("leave `color` out of some part, so that it takes the tested color")
        solids = sum(
            part.copies * (1 + sum(trim.copies for trim in (*part.cut, *part.within)))
            for part in parts
        )
        if solids > MAX_COPIES:
            raise ValueError(f"{solids:,} solids are over the limit of {MAX_COPIES:,}")
        return self


class Shape(Strict):
    english: str = ""  # The class in ordinary English, for the recognition check.
    variant: list[Variant] = Field(min_length=1, max_length=16)
