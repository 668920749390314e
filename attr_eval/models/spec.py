"""A model described as data. Making one loads nothing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from uuid import UUID, uuid4


@dataclass(frozen=True, kw_only=True)
class Resize:
    """How an image becomes 224 pixels square, for checkpoints that do not record it."""

    shorter_side: int | None  # Scale to this and crop the center. None squeezes the whole image.
    interpolation: Literal["bilinear", "bicubic"]

    def __str__(self) -> str:
        side = self.shorter_side
        scaling = f"to {side} and cropped to 224" if side else "to 224 × 224"
        return f"{self.interpolation} {scaling}"


@dataclass(frozen=True, eq=False)
class Supplied:
    """Holds a caller's encoder, and compares by identity whatever the encoder's class does."""

    encoder: object


@dataclass(unsafe_hash=True)
class Factory:
    """A function that makes an encoder. What it made lives as long as the spec: one run."""

    name: str  # package.module:function
    folder: Path  # Where the command was typed.
    run: UUID = field(default_factory=uuid4)  # Or a cluster's worker would keep an earlier run's.
    made: object = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Factory, (self.name, self.folder, self.run)  # A worker makes its own.


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    name: str
    kind: str  # The name of a module in kinds/.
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
    has_text: bool | None = None  # None if the kind or the files say.

    factory: Factory | None = None
    supplied: Supplied | None = None
