"""Labels as integer codes, and images sorted into cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]


class Labels:
    """The labels of a list of images; "" where an image has none.

    The images must come in an order that their labels decide, since trials are drawn by position.
    """

    def __init__(self, columns: Mapping[str, Sequence[str]], attributes: Sequence[str]) -> None:
        self.attributes = attributes
        self.count = len(columns["class"])
        self.values: dict[str, list[str]] = {}
        self.codes: dict[str, Ints] = {}
        for name, column in columns.items():
            self.values[name] = sorted(set(column))
            code = {value: number for number, value in enumerate(self.values[name])}
            self.codes[name] = np.array([code[value] for value in column], dtype=np.int32)

    def rows_with(self, column: str) -> Ints:
        """The images that have a value in the column. A blank sorts first, so its code is 0."""
        return np.flatnonzero(self.codes[column] >= (self.values[column][:1] == [""]))

    def others(self, attribute: str) -> list[str]:
        """The labels that a fair trial of `attribute` holds equal."""
        return [name for name in ("class", *self.attributes) if name != attribute]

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
class Runs:
    """The stretches of equal numbers in a sorted array."""

    start: Ints
    size: Ints
    of: Ints  # For each entry of the array, its stretch.

    @classmethod
    def find(cls, numbers: Ints) -> Runs:
        _, start, of, size = np.unique(
            numbers, return_index=True, return_inverse=True, return_counts=True
        )
        return cls(start, size, of)


class Cells:
    """Images lined up so that each group is one stretch, and each cell a stretch within it.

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
        self.cells = Runs.find(cell_codes[order])
        self.groups = Runs.find(labels.combined(within)[self.row])
        self.siblings = Runs.find(self.groups.of[self.cells.start])  # The cells of each group.

    def rival_count(self, place: Ints) -> Ints:
        """How many other values occur in the group of each place."""
        return self.siblings.size[self.groups.of[place]] - 1

    def places_of(self, rows: Ints) -> Ints:
        place = np.empty(self.row.max() + 1, dtype=np.intp)
        place[self.row] = np.arange(len(self.row))
        return place[rows]
