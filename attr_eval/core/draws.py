"""Random choices for many trials at once, each made from uniform numbers in [0, 1)."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from attr_eval.core.labels import ABSENT, Cells, Ints

type Uniform = NDArray[np.float64]
DISTRACTORS = 3


def stream(seed: int, test: str, class_name: str) -> np.random.Generator:
    """A class's own random numbers, so that its trials are the same whatever else is run."""
    name = hashlib.sha256(f"{test}\0{class_name}".encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(name[:16])])


def below(uniform: Uniform, limit: Ints | int) -> Ints:
    return (uniform * limit).astype(np.intp)


def distinct_below(uniform: Uniform, limit: Ints) -> Ints:
    """Draw without replacement. uniform: (trials, DISTRACTORS). ABSENT once `limit` is used up."""
    picks = np.empty(uniform.shape, dtype=np.intp)
    for turn in range(DISTRACTORS):
        picks[:, turn] = below(uniform[:, turn], limit - turn)
        for taken in np.sort(picks[:, :turn], axis=1).T:
            picks[:, turn] += picks[:, turn] >= taken
    return np.where(np.arange(DISTRACTORS) < limit[:, None], picks, ABSENT)


def distractor_cells(cells: Cells, query: Ints, uniform: Uniform) -> Ints:
    """Up to three other cells of each query's group."""
    picks = distinct_below(uniform, cells.distractor_count(query))
    cell = cells.siblings.start[cells.groups.of[query], None] + picks
    cell += cell >= cells.cells.of[query, None]
    return np.where(picks == ABSENT, ABSENT, cell)


def one_of_each_distractor(cells: Cells, query: Ints, uniform: Uniform) -> Ints:
    """A random image from each of up to three other cells. uniform: (trials, 2 * DISTRACTORS)."""
    cell = distractor_cells(cells, query, uniform[:, :DISTRACTORS])
    place = cells.cells.start[cell] + below(uniform[:, DISTRACTORS:], cells.cells.size[cell])
    return np.where(cell == ABSENT, ABSENT, place)


def pool_size(cells: Cells, query: Ints) -> Ints:
    """How many images of each query's group have another value."""
    return cells.groups.size[cells.groups.of[query]] - cells.cells.size[cells.cells.of[query]]


def from_pool(cells: Cells, query: Ints, picks: Ints) -> Ints:
    """The places of the images numbered `picks` among those that `pool_size` counts."""
    own = cells.cells.of[query, None]
    place = cells.groups.start[cells.groups.of[query], None] + picks
    place += (place >= cells.cells.start[own]) * cells.cells.size[own]
    return np.where(picks == ABSENT, ABSENT, place)


def fill_from_pool(
    cells: Cells, query: Ints, distractors: Ints, uniform: Uniform
) -> tuple[Ints, Uniform]:
    """Fill the ABSENT distractors by draws with replacement. Also gives each trial's chance.

    An image that comes twice counts once, so the chance is over that of four candidates.
    """
    pool = pool_size(cells, query)
    empty = distractors == ABSENT
    distractors = np.where(
        empty, from_pool(cells, query, below(uniform, pool[:, None])), distractors
    )

    counts = np.arange(DISTRACTORS + 1)
    odds = (counts == (~empty).sum(axis=1, keepdims=True)).astype(np.float64)  # Of each count.
    for turn in range(DISTRACTORS):
        fresh = odds * (1 - counts / pool[:, None]) * empty[:, turn, None]
        odds += np.roll(fresh, 1, axis=1) - fresh
        repeated = (distractors[:, :turn] == distractors[:, turn, None]).any(axis=1)
        distractors[repeated, turn] = ABSENT
    return distractors, (odds / (counts + 1)).sum(axis=1)


def even_chance(distractors: Ints) -> Uniform:
    chance: Uniform = 1 / (1 + (distractors != ABSENT).sum(axis=1))
    return chance
