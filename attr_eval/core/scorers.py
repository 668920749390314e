"""A scorer gives each probe and candidate a number. The highest number is the trial's choice."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Protocol

import numpy as np
lazy from threadpoolctl import ThreadpoolController

from attr_eval.core.draws import Uniform
from attr_eval.core.labels import ABSENT
from attr_eval.core.trials import Floats, Trials

TIE_MARGIN = 1e-6  # Just over the rounding error of a float32 cosine.
TRIALS_PER_BLOCK = 512


class Scorer(Protocol):
    def score(self, trials: Trials) -> Floats:
        """In the shape of `trials.choices`, with -inf where a candidate is ABSENT."""


@dataclass(frozen=True)
class Cosine:
    images: Floats  # Unit vectors: a row for each image of the trials' labels,
    prompts: Floats  # and one for each of their words.

    def score(self, trials: Trials) -> Floats:
        # The matrices are so small that further threads only wait, and spin if a core is busy.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return self._cosines(trials)

    def _cosines(self, trials: Trials) -> Floats:
        """A block of one class's trials is read from one small similarity matrix."""
        probe_vectors = trials.probes.lookup(self.images, self.prompts)
        candidate_vectors = trials.candidates.lookup(self.images, self.prompts)
        cosines = np.empty(trials.choices.shape, dtype=np.float32)
        class_starts = np.flatnonzero(np.diff(trials.class_code, prepend=np.int32(-1)))
        for start, stop in pairwise([*class_starts, len(trials)]):
            for first in range(start, stop, TRIALS_PER_BLOCK):
                block = slice(first, min(first + TRIALS_PER_BLOCK, stop))
                probes, row = np.unique(trials.probe[block], return_inverse=True)
                choices, absent = trials.choices[block], trials.choices[block] == ABSENT
                present = np.where(absent, choices[:, :1], choices)
                candidates, column = np.unique(present, return_inverse=True)
                matrix = probe_vectors(probes) @ candidate_vectors(candidates).T
                cosines[block] = np.where(absent, -np.inf, matrix[row[:, None], column])
        return cosines


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def credit(scores: Floats) -> Uniform:
    """Each candidate's share of its trial: 1 for a sole winner, and equal parts in a tie."""
    best = scores >= scores.max(axis=1, keepdims=True) - TIE_MARGIN
    shares: Uniform = best / best.sum(axis=1, keepdims=True)
    return shares
