"""Checks on which images a set holds."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator

from attr_eval.errors import NotMeasurable, first_few
from attr_eval.stimuli.audit.measured import MeasuredSet, grouped, names_of

MAX_NAMED = 12  # Several columns of many values have too many cells to go through.


def cells(measured: MeasuredSet) -> Iterator[str]:
    attributes = measured.attributes
    if not attributes:
        raise NotMeasurable("The images have no labels but their class.")
    values = []
    for column in attributes:
        found = {each.labels[column] for each in measured.images}
        values.append(sorted(found.union(measured.rules.values.get(column, ())) - {""}))
        if blank := [each for each in measured.images if not each.labels[column]]:
            yield f"These have no {column} label: {names_of(blank)}."
    total = math.prod(map(len, values))

    for (name,), members in grouped(measured.images, ["class"]).items():
        counts = {
            cell: len(held) for cell, held in grouped(members, attributes).items() if all(cell)
        }
        if missing := total - len(counts):
            empty = (" ".join(cell) for cell in itertools.product(*values) if cell not in counts)
            listing = first_few(itertools.islice(empty, MAX_NAMED))
            listing += ", ..." if missing > MAX_NAMED else ""
            yield f"{name} has no image in {missing:,} of {total:,} cells: {listing}."
        usual = max(statistics.multimode(counts.values()), default=0)
        if short := sorted(" ".join(cell) for cell, count in counts.items() if count < usual):
            yield f"{name} has fewer than its usual {usual} images in: {first_few(short)}."


def duplicates(measured: MeasuredSet) -> Iterator[str]:
    alike = defaultdict(list)
    for each in measured.images:
        alike[each.picture].append(each)
    for members in alike.values():
        if len(members) > 1:
            yield f"These have the same pixels: {names_of(members)}."
