"""The protocol that the paper's text describes: one image against prototypes or prompts."""

import numpy as np

from attr_eval.core import draws
from attr_eval.core.draws import DISTRACTORS, Uniform
from attr_eval.core.labels import ABSENT, Cells, Ints, Labels, Segments, ranks
from attr_eval.core.trials import (
    Images,
    Pool,
    Prototypes,
    Trials,
    equal_weights_by_value,
    prompts_for,
)


def described_trials(
    labels: Labels, attribute: str, *, by_text: bool, seed: int, counterparts: bool = True
) -> Trials:
    """Every image is the query once, with its true value and up to three others to choose from."""
    within = [] if attribute == "class" else ["class"]
    cells = Cells(labels, within, attribute, labels.rows_with(attribute))
    place = np.arange(len(cells.row))
    class_code = labels.codes["class"][cells.row]
    classes = Segments.find(class_code)
    streams = [
        draws.stream(seed, f"described {attribute}", labels.values["class"][class_code[start]])
        for start in classes.start
    ]
    uniform = [
        rng.random((size, DISTRACTORS)) for rng, size in zip(streams, classes.size, strict=True)
    ]
    distractors = draws.distractor_cells(
        cells, place, np.concatenate([np.empty((0, DISTRACTORS)), *uniform])
    )
    chosen_cells = np.column_stack([cells.cells.of, distractors])

    candidates: Pool
    if by_text:
        candidates, entry = prompts_for(labels, attribute, cells.row[cells.cells.start])
        choices = np.where(chosen_cells == ABSENT, ABSENT, entry[chosen_cells])
    else:
        pairs = _counterpart_codes(labels, attribute, cells) if counterparts else None
        draws_by_class = (rng.random(size) for rng, size in zip(streams, classes.size, strict=True))
        shuffle = np.concatenate([np.empty(0), *draws_by_class])
        candidates, choices = _prototypes(cells, chosen_cells, pairs, shuffle)

    lone = choices[:, 0] == ABSENT
    unopposed = ~lone & (choices[:, 1:] == ABSENT).all(axis=1)
    usable = ~lone & ~unopposed
    values = cells.value[cells.cells.start][chosen_cells[usable]]
    return Trials(
        labels=labels,
        attribute=attribute,
        probes=Images(),
        candidates=candidates,
        probe=cells.row[usable],
        choices=choices[usable],
        values=values,
        value_names=labels.values[attribute],
        weights=equal_weights_by_value(class_code[usable], values[:, 0]),
        class_code=class_code[usable],
        chance=draws.even_chance(choices[usable, 1:]),
        left_out={
            f"images with no {attribute} label": labels.count - len(place),
            "images that are the only one of their value": int(lone.sum()),
            "images with no distractor value": int(unopposed.sum()),
        },
    )


def _counterpart_codes(labels: Labels, attribute: str, cells: Cells) -> Ints:
    """Equal for counterparts: images alike in variant and every label but the tested one."""
    alike = labels.combined([*labels.others(attribute), "variant"])[cells.row]
    # Where labels do not tell images apart, the first pairs with the first, and so on.
    keys = alike * len(cells.row) + cells.cells.of
    order = np.argsort(keys, kind="stable")
    repeats = Segments.find(keys[order])
    ordinal = np.empty_like(order)
    ordinal[order] = np.arange(len(order)) - repeats.start[repeats.of]
    return ranks(alike * len(cells.row) + ordinal)


def _prototypes(
    cells: Cells, chosen: Ints, pairs: Ints | None, shuffle: Uniform
) -> tuple[Prototypes, Ints]:
    """A trial's prototypes leave out the query and its counterparts, and are all of one size.

    With the counterparts left in, a model that is blind to the attribute would score 0%. And a mean
    of more images lies closer to any query, so a larger cell gives only its first few by `shuffle`.
    """
    segments, count = cells.cells, len(cells.row)
    omitted = _omitted(cells, chosen, np.arange(count) if pairs is None else pairs)
    available = np.where(chosen == ABSENT, 0, segments.size[chosen] - (omitted != ABSENT))
    size = np.where(available > 0, available, count).min(axis=1, keepdims=True, initial=count)
    if pairs is None and len(set(segments.size.tolist())) == 1:
        size = available  # Balanced photos: as in the paper, only the query is left out.

    order = np.lexsort((shuffle, segments.of))
    rank = np.empty(count, dtype=np.intp)
    rank[order] = np.arange(count) - segments.start[segments.of]
    omitted[rank[omitted] > size] = ABSENT  # It is not among the first few anyway.

    present = available > 0
    lengths = (size + (omitted != ABSENT))[present]
    sets, of_set = np.unique(chosen[present] * (count + 1) + lengths, return_inverse=True)
    cell, sizes = np.divmod(sets, count + 1)
    members = [
        np.sort(order[at : at + n]) for at, n in zip(segments.start[cell], sizes, strict=True)
    ]
    entries, entry = np.unique(of_set * (count + 1) + omitted[present] + 1, return_inverse=True)
    entry_set, without = np.divmod(entries, count + 1)
    choices = np.full(chosen.shape, ABSENT)
    choices[present] = entry
    rows = cells.row[np.concatenate([order[:0], *members])]
    return Prototypes(rows, sizes, entry_set, cells.rows_at(without - 1)), choices


def _omitted(cells: Cells, chosen: Ints, pairs: Ints) -> Ints:
    """In each chosen cell, the place of the query or its counterpart, or ABSENT."""
    cell_count = len(cells.cells.size)
    keys, wanted = pairs * cell_count + cells.cells.of, pairs[:, None] * cell_count + chosen
    order = np.argsort(keys)
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where((keys[found] == wanted) & (chosen != ABSENT), found, ABSENT)
