"""Matching to a sample, with every pair of rungs in both directions."""

import re
from collections.abc import Iterable

import numpy as np

from attr_eval.core.draws import Uniform
from attr_eval.core.labels import Ints, Labels
from attr_eval.core.trials import Trials
from attr_eval.errors import StimulusError

MIN_RUNGS, MAX_RUNGS = 3, 40
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")  # As a manifest's are spelled once they are read.


def is_graded(labels: Iterable[str]) -> bool:
    """Whether a column holds enough numbers for a curve."""
    return sum(1 for label in set(labels) if NUMBER.fullmatch(label)) >= MIN_RUNGS


def _rungs(labels: Labels, attribute: str) -> tuple[Uniform, Ints]:
    """The column's values, and which of them each image has."""
    for label in labels.values[attribute]:
        if label and not NUMBER.fullmatch(label):
            raise StimulusError(
                f"The column {attribute} has {label!r} among its numbers. Write it in plain "
                "digits, such as 1500 or 1.5, or leave the cell empty."
            )
    # Rounded, so that 0.3 and a program's 0.30000000000000004 are one rung.
    numbers = [float(f"{float(label or 'nan'):.12g}") for label in labels.values[attribute]]
    values, rung = np.unique(numbers, return_inverse=True)
    if (count := np.isfinite(values).sum()) > MAX_RUNGS:
        raise StimulusError(
            f"The column {attribute} has {count:,} values, and a ladder may have {MAX_RUNGS}. "
            "Round them, so that several images share each value."
        )
    return values, rung[labels.codes[attribute]]


def matching_trials(labels: Labels, attribute: str, *, by_ratio: bool) -> Trials:
    """The probe is from one view, and the candidates from the next: at its rung, and at another."""
    values, codes = _rungs(labels, attribute)
    rows = labels.rows_with(attribute)
    held = [name for name in labels.codes if name not in {attribute, "variant"}]
    groups = labels.combined(held)

    # A view has one image at each rung. Several with the same labels are further views.
    ladders: dict[int, dict[tuple[int, int], dict[int, int]]] = {}
    repeats: dict[tuple[int, ...], int] = {}
    for row in rows.tolist():
        group, variant, rung = cell = groups[row], labels.codes["variant"][row], codes[row]
        repeats[cell] = repeats.get(cell, -1) + 1
        ladders.setdefault(group, {}).setdefault((variant, repeats[cell]), {})[rung] = row
    drawn = []
    for ladder in ladders.values():
        views = [ladder[view] for view in sorted(ladder)]
        for probes, candidates in zip(views, [*views[1:], views[0]], strict=True):
            drawn += [
                (probe, candidates[rung], distractor)
                for rung, probe in probes.items()
                for other, distractor in candidates.items()
                if other != rung and rung in candidates and candidates is not probes
            ]

    table = np.array(drawn, dtype=np.intp).reshape(-1, 3)
    low, high = np.sort(values[codes[table[:, 1:]]], axis=1).T
    steps = 100 * (high / low - 1) if by_ratio else high - low
    # Rounded, so that 0.3 - 0.2 and 0.2 - 0.1 are one step.
    distinct, at = np.unique(steps, return_inverse=True)
    columns = {"step": np.array([float(f"{step:.6g}") for step in distinct])[at]}
    if by_ratio and "matched" in labels.codes:
        columns["matched"] = np.array(labels.values["matched"])[
            labels.codes["matched"][table[:, 0]]
        ]
    unused = len(rows) - len(np.unique(table))
    left_out = {f"images with no second view at the same {attribute}": unused}
    return Trials.among_images(
        labels, attribute, table[:, 0], table[:, 1:], columns=columns, left_out=left_out
    )
