"""The protocol of the authors' scripts, which made the figures: one probe against four images."""

from collections.abc import Iterator

import numpy as np

from attr_eval.core import draws
from attr_eval.core.draws import DISTRACTORS, Uniform
from attr_eval.core.labels import ABSENT, Cells, Ints, Labels, Segments
from attr_eval.core.trials import Pool, Prototypes, Trials, prompts_for

TRIALS_PER_CLASS = 500
TRIALS_PER_CLASS_TEST = 173
CLASSES_AT_ONCE = 16  # Bounds the working memory, and changes no trial.


def attribute_trials(
    labels: Labels, attribute: str, *, by_text: bool, seed: int, adjective: str = "", size: str = ""
) -> Trials:
    """Distractors differ from the query in `attribute` alone.

    With an `adjective`, every query has the `size` that it means, and the prompt uses it.
    """
    cells = Cells(labels, labels.others(attribute), attribute, labels.rows_with(attribute))
    first = cells.cells.start
    opposed = cells.distractor_count(first) > 0
    lone = (cells.cells.size == 1) & (not by_text)
    usable = opposed & ~lone
    if adjective:
        usable &= np.array(labels.values[attribute])[cells.value[first]] == size
    test = f"released {attribute} {'text' if by_text else 'prototype'} {adjective}"

    def batches() -> Iterator[tuple[Ints, Ints, Uniform]]:
        by_name = by_text and not adjective
        for query, uniform in _draw_queries(labels, cells, np.flatnonzero(usable), seed, test):
            distractors, chance = _draw_distractors(cells, query, uniform, attribute, by_name)
            yield query, cells.rows_at(np.column_stack([query, distractors])), chance

    query, rows, chance = map(np.concatenate, zip(*batches(), strict=True))
    probes: Pool
    if by_text:
        probes, probe = prompts_for(labels, attribute, cells.row[query], adjective)
    else:
        probes, probe = Prototypes(cells.row, cells.cells.size, cells.cells.of, cells.row), query
    left_out = {
        f"images with no {attribute} label": labels.count - len(cells.row),
        "cells with one image, which leaves no prototype": int((lone & opposed).sum()),
        "cells with no distractor that differs in this attribute alone": int((~opposed).sum()),
    }
    return Trials.among_images(
        labels, attribute, probe, rows, probes=probes, chance=chance, left_out=left_out
    )


def _draw_queries(
    labels: Labels, cells: Cells, targets: Ints, seed: int, test: str
) -> Iterator[tuple[Ints, Uniform]]:
    """Spread each class's trials evenly over its groups. Also gives numbers for the distractors."""
    groups = Segments.find(cells.groups.of[cells.cells.start[targets]])
    class_code = labels.codes["class"][cells.row[cells.cells.start[targets[groups.start]]]]
    classes = Segments.find(class_code)
    count = len(classes.size)
    for batch in np.array_split(np.arange(count), 1 + count // CLASSES_AT_ONCE):
        group = np.empty(len(batch) * TRIALS_PER_CLASS, dtype=np.intp)
        uniform = np.empty((len(group), 2 + 3 * DISTRACTORS))
        for at, (start, size) in enumerate(
            zip(classes.start[batch], classes.size[batch], strict=True)
        ):
            rng = draws.stream(seed, test, labels.values["class"][class_code[start]])
            own = slice(at * TRIALS_PER_CLASS, (at + 1) * TRIALS_PER_CLASS)
            rng.random(out=uniform[own])
            group[own] = np.resize(start + rng.random(size).argsort(), TRIALS_PER_CLASS)
        cell = targets[groups.start[group] + draws.below(uniform[:, 0], groups.size[group])]
        query = cells.cells.start[cell] + draws.below(uniform[:, 1], cells.cells.size[cell])
        yield query, uniform[:, 2:]


def _draw_distractors(
    cells: Cells, query: Ints, uniform: Uniform, attribute: str, by_name: bool
) -> tuple[Ints, Uniform]:
    """The scripts draw in another way for each test. Further attributes are drawn like color."""
    spare, uniform = uniform[:, :DISTRACTORS], uniform[:, DISTRACTORS:]
    if attribute == "texture":
        return draws.fill_from_pool(cells, query, np.full(spare.shape, ABSENT), spare)
    if attribute == "size" and not by_name:
        picks = draws.distinct_below(spare, draws.pool_size(cells, query))
        return draws.from_pool(cells, query, picks), draws.even_chance(picks)
    distractors = draws.one_of_each_distractor(cells, query, uniform)
    if attribute == "size":
        return draws.fill_from_pool(cells, query, distractors, spare)
    return distractors, draws.even_chance(distractors)


def class_text_trials(labels: Labels, seed: int) -> Trials:
    """The name against images of four classes, alike in color and size where there are enough."""
    classes = Cells(labels, [], "class")
    alike = Cells(labels, ["color", "size"], "class")
    uniform = np.concatenate(
        [
            draws.stream(seed, "released class text", name).random(
                (TRIALS_PER_CLASS_TEST, 1 + 2 * DISTRACTORS)
            )
            for name in labels.values["class"]
        ]
    )
    own = np.arange(len(labels.values["class"])).repeat(TRIALS_PER_CLASS_TEST)
    query = classes.cells.start[own] + draws.below(uniform[:, 0], classes.cells.size[own])
    rows = classes.row[query]
    matched = alike.rows_at(
        draws.one_of_each_distractor(alike, alike.places_of(rows), uniform[:, 1:])
    )
    unmatched = classes.rows_at(draws.one_of_each_distractor(classes, query, uniform[:, 1:]))
    distractors = np.where((matched != ABSENT).all(axis=1, keepdims=True), matched, unmatched)
    probes, probe = prompts_for(labels, "class", rows)
    choices = np.column_stack([rows, distractors])
    return Trials.among_images(labels, "class", probe, choices, probes=probes)


def class_prototype_trials(labels: Labels, seed: int) -> Trials:
    """The mean of one image of each color, against another of its class and three of others."""
    classes = Cells(labels, [], "class")
    colors = Cells(labels, ["class"], "color")
    nothing = np.empty(0, dtype=np.intp)
    members, sizes, queries = [nothing], [nothing], [nothing]
    uniform = [np.empty((0, 2 * DISTRACTORS))]
    for code, name in enumerate(labels.values["class"]):
        color = colors.siblings.start[code] + np.arange(colors.siblings.size[code])
        rest = colors.groups.size[code] - len(color)
        if rest == 0:
            continue
        rng = draws.stream(seed, "released class prototype", name)
        picked = colors.cells.start[color] + draws.below(
            rng.random((TRIALS_PER_CLASS_TEST, len(color))), colors.cells.size[color]
        )
        query = colors.groups.start[code] + draws.below(rng.random(TRIALS_PER_CLASS_TEST), rest)
        for taken in picked.T:
            query += query >= taken
        members.append(colors.row[picked].ravel())
        sizes.append(np.full(TRIALS_PER_CLASS_TEST, len(color)))
        queries.append(colors.row[query])
        uniform.append(rng.random((TRIALS_PER_CLASS_TEST, 2 * DISTRACTORS)))

    rows = np.concatenate(queries)
    distractors = draws.one_of_each_distractor(
        classes, classes.places_of(rows), np.concatenate(uniform)
    )
    probe = np.arange(len(rows))
    probes = Prototypes(
        np.concatenate(members), np.concatenate(sizes), probe, np.full(len(rows), ABSENT)
    )
    choices = np.column_stack([rows, classes.rows_at(distractors)])
    return Trials.among_images(labels, "class", probe, choices, probes=probes)
