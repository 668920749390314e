"""Choose a study's trials, and counterbalance their sides and their order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from attr_eval.core import draws
from attr_eval.core.case import BY_TEXT
from attr_eval.core.labels import ABSENT, Cells, Ints, Labels
from attr_eval.core.trials import Trials, prompts_for
from attr_eval.errors import OptionError

LONGEST_RUN = 3  # Of targets on one side.
STEP_LEVELS = 8
PRACTICE_TRIALS = 4


@dataclass(frozen=True, eq=False)
class Condition:
    """An attribute in one mode, with the two-choice trials that the images allow."""

    mode: str
    trials: Trials
    unit: str = ""  # Of a ladder's steps.

    @property
    def levels(self) -> Ints:
        """What to spread evenly: the target's value, or on a ladder the size of the step."""
        if "step" not in self.trials.columns:
            return self.trials.values[:, 0]
        steps, rank = np.unique(self.trials.columns["step"], return_inverse=True)
        return rank * STEP_LEVELS // len(steps)


class Pick(NamedTuple):
    condition: Condition
    trial: int
    target: str  # "left" or "right".


def two_choice_trials(
    labels: Labels, attribute: str, mode: str, rng: np.random.Generator
) -> Trials:
    """The two candidates differ in the attribute alone, so that nothing else favors either."""
    rows, others = labels.rows_with(attribute), labels.others(attribute)
    cells = Cells(labels, [*others, "variant"], attribute, rows)
    places = np.arange(len(rows))
    if not cells.distractor_count(places).any():  # No variant comes with two values.
        cells = Cells(labels, others, attribute, rows)
    drawn = draws.one_of_each_distractor(
        cells, places, rng.random((len(rows), 2 * draws.DISTRACTORS))
    )
    place, column = np.nonzero(drawn != ABSENT)
    choices = cells.row[np.column_stack([place, drawn[place, column]])]
    if mode == BY_TEXT:
        prompts, probe = prompts_for(labels, attribute, choices[:, 0])
        return Trials.among_images(labels, attribute, probe, choices, probes=prompts)
    probe = np.full(len(choices), ABSENT)
    for within in (others, ["class"]) if len(choices) else ():
        alike = _another(Cells(labels, within, attribute, rows), choices[:, 0], rng)
        probe = np.where(probe == ABSENT, alike, probe)
    return Trials.among_images(labels, attribute, probe[probe != ABSENT], choices[probe != ABSENT])


def _another(cells: Cells, rows: Ints, rng: np.random.Generator) -> Ints:
    """For each image, another of its cell, or ABSENT."""
    place = cells.places_of(rows)
    start, size = (each[cells.cells.of[place]] for each in (cells.cells.start, cells.cells.size))
    other = start + (place - start + 1 + draws.below(rng.random(len(rows)), size - 1)) % size
    return np.where(size > 1, cells.row[other], ABSENT)


def counterbalanced(
    conditions: Sequence[Condition], count: int, rng: np.random.Generator
) -> tuple[list[Pick], list[Pick]]:
    """The practice trials, and then `count` trials in the order in which they are shown."""
    if count % 2 or count < 2 * len(conditions):
        raise OptionError(
            f"Cannot balance left and right over --trials {count}. Give an even number, of at "
            f"least {2 * len(conditions)}."
        )
    pairs = Counter(islice(cycle(conditions), count // 2))
    classes: Counter[str] = Counter()
    picks, spare = [], []
    for condition in conditions:
        source, levels = _evenly(condition, classes, rng), condition.levels
        chosen = list(islice(source, 2 * pairs[condition]))
        # Taking turns in order of level balances the sides within each level too.
        sides = cycle(rng.permutation(["left", "right"]).tolist())
        picks += [Pick(condition, at, next(sides)) for at in sorted(chosen, key=levels.__getitem__)]
        unused = np.setdiff1d(np.arange(len(levels)), chosen)
        easy = rng.permutation(unused if len(unused) else chosen)
        if condition.unit:
            easy = easy[np.argsort(-levels[easy], kind="stable")]
        spare.append((condition, cycle(easy[:PRACTICE_TRIALS].tolist())))
    practised = (spare[at * len(spare) // PRACTICE_TRIALS] for at in range(PRACTICE_TRIALS))
    practice = [
        Pick(condition, next(trials), side)
        for (condition, trials), side in zip(practised, _sides(PRACTICE_TRIALS, rng), strict=True)
    ]
    shuffled = [picks[at] for at in rng.permutation(count)]
    by_side = {side: [it for it in shuffled if it.target == side] for side in ("left", "right")}
    return practice, [by_side[side].pop() for side in _sides(count, rng)]


def _evenly(condition: Condition, overall: Counter[str], rng: np.random.Generator) -> Iterator[int]:
    """Always the least used level, class and trial. `overall` counts the whole study's classes."""
    trials, order = condition.trials, rng.permutation(len(condition.trials))
    names, levels = trials.labels.values["class"], condition.levels
    # What a level is set against: the distractor's value, or what a change of number keeps.
    contrasts = trials.columns.get("matched", trials.values[:, 1]).tolist()
    cells: dict[int, dict[str, list[int]]] = {}
    for at, level, code in zip(
        order.tolist(), levels[order].tolist(), trials.class_code[order].tolist(), strict=True
    ):
        cells.setdefault(level, {}).setdefault(names[code], []).append(at)
    used: Counter[object] = Counter()
    for level in cycle(rng.permutation(list(cells)).tolist()):
        name = min(cells[level], key=lambda it: (used[it], overall[it], used[level, it]))
        at = min(
            cells[level][name],
            key=lambda it: (
                used[it],
                used["against", contrasts[it]],
                used["pair", level, contrasts[it]],
            ),
        )
        used.update(
            [name, (level, name), at, ("against", contrasts[at]), ("pair", level, contrasts[at])]
        )
        overall[name] += 1
        yield at


def _sides(count: int, rng: np.random.Generator) -> Iterator[str]:
    """Half of each, at random, but never so that a run of one side must grow too long."""
    (side, other), run = ("left", "right"), 0
    same = rest = count // 2  # What remains of this side, and of the other.
    while same + rest:
        stay = same > 0 and run < LONGEST_RUN and rest <= LONGEST_RUN * same
        switch = rest > 0 and same <= LONGEST_RUN * rest
        if switch and (not stay or rng.random() < rest / (same + rest)):
            side, other, same, rest, run = other, side, rest, same, 0
        same, run = same - 1, run + 1
        yield side
