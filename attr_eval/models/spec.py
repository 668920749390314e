"""A model described as data. Making one loads nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Kind = Literal["open_clip", "hf", "timm", "cvcl", "dino", "torchvision", "python"]


@dataclass(frozen=True, kw_only=True)
class Resize:
    """How an image becomes 224 pixels square, for checkpoints that do not record it."""

    shorter_side: int | None  # Scale to this and crop the center. None squeezes the whole image.
    interpolation: Literal["bilinear", "bicubic"]


@dataclass(frozen=True, eq=False)
class Supplied:
    """Holds a caller's encoder, and compares by identity whatever the encoder's class does."""

    encoder: object
    transform: Callable[[Any], Any] | None = None


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    name: str
    kind: Kind
    source: str  # For reports, so never an absolute path.
    custom_weights: bool = False  # --weights replaced a built-in model's.
    training_data: str = ""  # Known for the built-in models.

    path: Path | None = None  # The user's file or folder. It comes before the hub and the URL.
    repo: str = ""
    revision: str = "main"  # Built-in models give a commit where one is known: a branch can move.
    filename: str = ""  # The weights within `repo`, if their name is not the library's usual one.
    url: str = ""

    architecture: str = ""  # Empty if the files say.
    resize: Resize | None = None

    factory: str = ""  # package.module:function, which may be under `path`.
    supplied: Supplied | None = None
