"""The one table that every source of images becomes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import JsonValue

from attr_eval.storage.digests import digest_of

Origin = Literal["builtin", "rendered", "generated", "paper", "konkle", "own"]
"""`builtin` is rendered with the default settings, and `rendered` with any others."""


class LabelledImage(NamedTuple):
    name: str  # Relative to its source and with forward slashes, so it may stand in a report.
    location: str
    digest: str  # Of the file's bytes.
    labels: Mapping[str, str]  # "class", and any of "color", "size", "texture", "variant", ...
    picture: str = ""  # A digest of its pixels, which its copies share, if their bytes may not.
    padded: bool = False  # Whether models are shown it padded to a square.

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def key(self) -> str:
        """What its embeddings are stored under."""
        return digest_of([self.digest, "padded"]) if self.padded else self.digest

    def label(self, column: str) -> str:
        """The image's value in a column, or "" if it has none."""
        return self.labels.get(column, "")


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageSet:
    images: tuple[LabelledImage, ...]
    origin: Origin
    attributes: tuple[str, ...]  # The columns that can be tested, beside "class".
    settings: Mapping[str, JsonValue] = field(default_factory=dict)  # How they were made.
    shapes: Mapping[str, str] = field(default_factory=dict)  # Class to its shape file's digest.
    row_counts: Mapping[str, int] = field(default_factory=dict)  # What became of the label rows.
    standard: bool = False  # Whether these are images that the paper's ranges apply to.
    untested: tuple[str, ...] = ()  # The other columns of the table of labels.
    shareable: bool = False  # Whether a report may show the images without being asked to.

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({image.labels["class"] for image in self.images}))

    def column(self, name: str) -> list[str]:
        return [image.label(name) for image in self.images]

    def where(self, keep: Callable[[LabelledImage], bool]) -> ImageSet:
        return replace(self, images=tuple(filter(keep, self.images)))

    def of_classes(self, classes: Iterable[str]) -> ImageSet:
        wanted = set(classes)
        return self.where(lambda image: image.labels["class"] in wanted)

    def by_class(self) -> dict[str, list[LabelledImage]]:
        groups: dict[str, list[LabelledImage]] = {name: [] for name in self.classes}
        for image in self.images:
            groups[image.labels["class"]].append(image)
        return groups
