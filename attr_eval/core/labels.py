"""Labels as integer codes, and images sorted into cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.table import ImageSet, LabelledImage

type Ints = NDArray[np.signedinteger[Any]]
ABSENT = -1


class Labels:
    """The images that trials are drawn from, and their labels as codes. "" is no label.

    Trials are drawn by position, so the order depends on neither the source's nor on which further
    columns are tested. Of a picture's copies only the first is kept, in each class or, with
    `across_classes`, in all: a copy as the probe would let any model win.
    """

    def __init__(self, source: ImageSet, *, across_classes: bool = False) -> None:
        design = ("class", *ATTRIBUTES, "variant")
        distinct: dict[str, LabelledImage] = {}
        for image in sorted(
            source.images, key=lambda it: (*map(it.label, design), it.name, it.digest)
        ):
            scope = "" if across_classes else image.label("class")
            distinct.setdefault(scope + (image.picture or image.digest), image)
        self.images = list(distinct.values())
        self.count, self.copies = len(self.images), len(source.images) - len(self.images)
        self.attributes = source.attributes
        self.values: dict[str, list[str]] = {}
        self.codes: dict[str, Ints] = {}
        for name in dict.fromkeys([*design, *source.attributes]):
            column = [image.label(name) for image in self.images]
            self.values[name] = sorted(set(column))
            code = {value: number for number, value in enumerate(self.values[name])}
            self.codes[name] = np.array([code[value] for value in column], dtype=np.int32)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each image, numbered from 0, with its name and its labels."""
        labels = {
            column: np.array(self.values[column], dtype=object)[codes]
            for column, codes in self.codes.items()
            if any(self.values[column])
        }
        return pd.DataFrame({"image": [image.name for image in self.images], **labels})

    def having(self, attribute: str) -> Labels:
        """These labels, if the attribute is among them."""
        if attribute not in ("class", *self.attributes):
            raise NotMeasurable(
                f"The images have no {attribute} labels. Add that column, or name it with "
                "--attribute."
            )
        return self

    def count_classes_without(self, class_code: Ints) -> int:
        return len(self.values["class"]) - int(np.count_nonzero(np.bincount(class_code)))

    def rows_with(self, column: str) -> Ints:
        """The images that have a value in the column. A blank sorts first, so its code is 0."""
        return np.flatnonzero(self.codes[column] >= (self.values[column][:1] == [""]))

    def others(self, attribute: str) -> list[str]:
        """What a trial of `attribute` holds equal: the same whatever else the run tests."""
        return [name for name in ("class", *ATTRIBUTES) if name != attribute]

    def combined(self, columns: Sequence[str]) -> Ints:
        """One code for each image, equal where all the columns are, and ordered by them."""
        code: Ints = np.zeros(self.count, dtype=np.int64)
        for column in columns:
            code = ranks(code * len(self.values[column]) + self.codes[column])
        return code


def ranks(codes: Ints) -> Ints:
    """Renumber from 0 without gaps, keeping the order."""
    return np.unique(codes, return_inverse=True)[1]


@dataclass(frozen=True)
class Segments:
    """The segments of equal numbers in a sorted array."""

    start: Ints
    size: Ints
    of: Ints  # For each entry of the array, its segment.

    @classmethod
    def find(cls, numbers: Ints) -> Segments:
        _, start, of, size = np.unique(
            numbers, return_index=True, return_inverse=True, return_counts=True
        )
        return cls(start, size, of)


class Cells:
    """Images lined up so that each group is one segment, and each cell a segment within it.

    A group shares the labels in `within`; a cell also shares the value in `column`. A "place" is
    a position in this line, and `row[place]` the image that stands there.
    """

    def __init__(
        self, labels: Labels, within: Sequence[str], column: str, rows: Ints | None = None
    ) -> None:
        rows = np.arange(labels.count) if rows is None else rows
        cell_codes = labels.combined([*within, column])[rows]
        order = np.argsort(cell_codes, kind="stable")
        self.row = rows[order].astype(np.int32)  # Every trial holds four of these.
        self.value = labels.codes[column][self.row]
        self.cells = Segments.find(cell_codes[order])
        self.groups = Segments.find(labels.combined(within)[self.row])
        self.siblings = Segments.find(self.groups.of[self.cells.start])  # The cells of each group.

    def distractor_count(self, place: Ints) -> Ints:
        """How many other values occur in the group of each place."""
        return self.siblings.size[self.groups.of[place]] - 1

    def rows_at(self, places: Ints) -> Ints:
        return np.where(places == ABSENT, ABSENT, self.row[places])

    def places_of(self, rows: Ints) -> Ints:
        place = np.empty(self.row.max() + 1, dtype=np.intp)
        place[self.row] = np.arange(len(self.row))
        return place[rows]
