"""Trials: each compares a probe with candidates. They follow from labels and a seed alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csr_array

from attr_eval.core.draws import Uniform, even_chance
from attr_eval.core.labels import ABSENT, Ints, Labels

type Floats = NDArray[np.float32]
type Lookup = Callable[[Ints], Floats]

# Raise this when a change to the trials or their scoring moves a number.
PROTOCOL_VERSION = 2
LARGE_SET = 10


class Pool(Protocol):
    """What probes or candidates are taken from. Its entries are numbered."""

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        """Given the unit vectors of the images and prompts, a way to those of the entries."""

    def rows(self, entry: int) -> list[int]:
        """The images that make up an entry."""

    def names(self, entries: Ints, labels: Labels, attribute: str) -> list[str]: ...


@dataclass(frozen=True)
class Images:
    """Entry i is image i."""

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        return lambda entries: images[entries]

    def rows(self, entry: int) -> list[int]:
        return [entry]

    def names(self, entries: Ints, labels: Labels, attribute: str) -> list[str]:
        return [labels.images[row].name for row in entries.tolist()]


@dataclass(frozen=True)
class Prompts:
    """Entry i is the prompt for `words[i]`, a value and a class. Either may be empty."""

    words: list[tuple[str, str]]

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        return lambda entries: prompts[entries]

    def rows(self, entry: int) -> list[int]:
        return []

    def names(self, entries: Ints, labels: Labels, attribute: str) -> list[str]:
        return [" ".join(self.words[entry]).strip() for entry in entries.tolist()]


@dataclass(frozen=True)
class Prototypes:
    """Entry i is the mean of the images in set `of_set[i]`, less the image `without[i]`."""

    members: Ints  # The sets, end to end.
    sizes: Ints
    of_set: Ints
    without: Ints  # ABSENT to keep them all.

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        ones = np.ones(len(self.members), dtype=np.float32)
        bounds = np.concatenate([[0], self.sizes.cumsum()])
        sets = csr_array((ones, self.members, bounds), (len(self.sizes), len(images)))
        # A few large sets are summed once. The sums of many would fill the memory.
        few = self.sizes.mean() > LARGE_SET and len(self.sizes) < len(images)
        sums = sets @ images if few else None

        def prototypes(entries: Ints) -> Floats:
            wanted, without = self.of_set[entries], self.without[entries]
            vectors = sets[wanted] @ images if sums is None else sums[wanted]
            vectors[without != ABSENT] -= images[without[without != ABSENT]]
            return unit(vectors)

        return prototypes

    def rows(self, entry: int) -> list[int]:
        start = self.sizes[: self.of_set[entry]].sum()
        members = self.members[start : start + self.sizes[self.of_set[entry]]]
        return [int(row) for row in members if row != self.without[entry]]

    def names(self, entries: Ints, labels: Labels, attribute: str) -> list[str]:
        """A prototype of one image has that image's name."""
        sets, without = self.of_set[entries], self.without[entries]
        start = (self.sizes.cumsum() - self.sizes)[sets]
        first = self.members[start + (self.members[start] == without)]
        counts = self.sizes[sets] - (without != ABSENT)
        columns = dict.fromkeys([attribute, "class"])
        return [
            f"mean of {count} {' '.join(map(image.label, columns))}" if count > 1 else image.name
            for row, count in zip(first.tolist(), counts.tolist(), strict=True)
            for image in [labels.images[row]]
        ]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Arrays have a row for each trial. Scoring is fastest if a class's trials stand together."""

    labels: Labels
    attribute: str
    probes: Pool
    candidates: Pool
    probe: Ints  # An entry of `probes`.
    choices: Ints  # (trials, candidates): entries of `candidates`, the target first, or ABSENT.
    values: Ints  # Likewise: the code of each candidate's value,
    value_names: Sequence[str]  # which is its place in here.
    class_code: Ints
    chance: Uniform
    weights: Uniform | None = None  # Within a class. None if all count the same.
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # For the trial table.
    left_out: Mapping[str, int] = field(default_factory=dict)  # What gave no trial, by reason.

    @classmethod
    def among_images(
        cls, labels: Labels, attribute: str, probe: ArrayLike, choices: ArrayLike, **more: Any
    ) -> Self:
        """Trials whose candidates are images, given as rows of `labels.table`, the target first.

        The probes are images too, unless `more` gives other `probes`.
        """
        rows = np.asarray(choices) if np.size(choices) else np.empty((0, 2), dtype=np.intp)
        return cls(
            labels=labels,
            attribute=attribute,
            candidates=Images(),
            probe=np.asarray(probe),
            choices=rows,
            values=labels.codes[attribute][rows],
            value_names=labels.values[attribute],
            class_code=labels.codes["class"][rows[:, 0]],
            **{"probes": Images(), "chance": even_chance(rows[:, 1:]), **more},
        )

    def __len__(self) -> int:
        return len(self.probe)

    @property
    def words(self) -> list[tuple[str, str]]:
        pools = (self.probes, self.candidates)
        return next((pool.words for pool in pools if isinstance(pool, Prompts)), [])


def prompts_for(
    labels: Labels, attribute: str, rows: Ints, adjective: str = ""
) -> tuple[Prompts, Ints]:
    """The distinct prompts that name the images in `rows`, and which of them is each image's."""
    classes, values = labels.values["class"], labels.values[attribute]
    pairs = labels.codes["class"][rows] * np.int64(len(values)) + labels.codes[attribute][rows]
    used, entries = np.unique(pairs, return_inverse=True)
    words = [
        ("" if attribute == "class" else adjective or values[value], classes[class_code])
        for class_code, value in zip(*np.divmod(used, len(values)), strict=True)
    ]
    return Prompts(words), entries


def equal_weights_by_value(class_code: Ints, target: Ints) -> Uniform | None:
    """Give each value the same weight in its class, so that a favorite answer earns only chance."""
    keys = class_code.astype(np.int64) * (target.max(initial=0) + 1) + target
    _, cell, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return 1 / counts[cell] if len(set(counts.tolist())) > 1 else None


def unit(vectors: Floats) -> Floats:
    """Scale rows to length 1, in place. A prototype whose images cancel out stays at zero."""
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-30)[:, None]
    return vectors
