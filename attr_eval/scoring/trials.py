"""A trial compares one probe with up to four candidates. This is the form that all tests share."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from attr_eval.scoring.draws import ABSENT, Uniform
from attr_eval.scoring.labels import Ints, Labels

Floats = NDArray[np.float32]
Lookup = Callable[[Ints], Floats]

# Raise this when a change to the trials or their scoring moves a number.
PROTOCOL_VERSION = 1
TIE_MARGIN = 1e-6  # Just over the rounding error of a float32 cosine.
TRIALS_PER_BLOCK = 512
LARGE_SET = 10


@dataclass(frozen=True)
class Images:
    """Entry i is image i."""

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        return lambda entries: images[entries]

    def rows(self, entry: int) -> list[int]:
        return [entry]


@dataclass(frozen=True)
class Prompts:
    """Entry i is the prompt for `words[i]`, a value and a class."""

    words: list[tuple[str, str]]

    def lookup(self, images: Floats, prompts: Floats) -> Lookup:
        return lambda entries: prompts[entries]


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
        # A few large sets are summed once. The sums of many small ones would fill the memory.
        sums = sets @ images if self.sizes.mean() > LARGE_SET else None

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


Pool = Images | Prompts | Prototypes


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Arrays have a row for each trial, and a class's trials stand together."""

    probes: Pool
    candidates: Pool
    probe: Ints  # An entry of `probes`.
    choices: Ints  # (trials, 4): entries of `candidates`, the true one first, or ABSENT.
    values: Ints  # (trials, 4): the code of each choice's value.
    class_code: Ints
    chance: Uniform
    left_out: dict[str, int] = field(default_factory=dict)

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


def unit(vectors: Floats) -> Floats:
    """Scale rows to length 1, in place. A prototype whose images cancel out stays at zero."""
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-30)[:, None]
    return vectors


def similarities(trials: Trials, images: Floats, prompts: Floats) -> Floats:
    """The cosine of each trial's probe with each choice: (trials, 4), -inf where ABSENT.

    images, prompts: unit rows. A block of trials is read from one small similarity matrix.
    """
    probe_vectors = trials.probes.lookup(images, prompts)
    candidate_vectors = trials.candidates.lookup(images, prompts)
    cosines = np.empty(trials.choices.shape, dtype=np.float32)
    class_starts = np.flatnonzero(np.diff(trials.class_code, prepend=np.int32(-1)))
    for start, stop in zip(class_starts, [*class_starts[1:], len(trials)], strict=True):
        for first in range(start, stop, TRIALS_PER_BLOCK):
            block = slice(first, min(first + TRIALS_PER_BLOCK, stop))
            probes, row = np.unique(trials.probe[block], return_inverse=True)
            choices, absent = trials.choices[block], trials.choices[block] == ABSENT
            present = np.where(absent, choices[:, :1], choices)
            candidates, column = np.unique(present, return_inverse=True)
            matrix = probe_vectors(probes) @ candidate_vectors(candidates).T
            cosines[block] = np.where(absent, -np.inf, matrix[row[:, None], column])
    return cosines


def credit(cosines: Floats) -> Uniform:
    """Each choice's share of its trial: 1 for a sole winner, and equal parts in a tie."""
    best = cosines >= cosines.max(axis=1, keepdims=True) - TIE_MARGIN
    shares: Uniform = best / best.sum(axis=1, keepdims=True)
    return shares
