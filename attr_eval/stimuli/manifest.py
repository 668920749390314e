"""A user's table of images: `path`, `class`, and any columns of attributes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from attr_eval.errors import StimulusError
from attr_eval.stimuli.design import ATTRIBUTES, MIN_CLASSES
from attr_eval.stimuli.export import read_provenance
from attr_eval.stimuli.gathering import Entry, gather
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.paths import FileFinder
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet


def read_manifest(path: Path, further_attributes: Sequence[str] = ()) -> ImageSet:
    sheet = Sheet(path, ["path", "class", *further_attributes], [*ATTRIBUTES, "variant"])
    finder = FileFinder(path.parent)
    entries: dict[str, Entry] = {}
    counts = Counter({"used": 0})
    problems = sheet.problems
    for row, cells in sheet:
        written = cells.pop("path")
        labels = {column: clean_label(cell, column) for column, cell in cells.items()}
        try:
            if not written or not labels["class"]:
                raise StimulusError(f"the {'class' if written else 'path'} is empty")
            location = finder.find(written)
        except StimulusError as error:
            problems.append((row, str(error)))
            continue
        first = entries.setdefault(location, Entry(row, finder.name_of(location), location, labels))
        if first.labels != labels:
            problems.append((row, f"{written} has other labels in row {first.row}"))
        counts["used" if first.row == row else "set aside: repeats an earlier row"] += 1

    rows = list(entries.values())
    attributes = tuple(
        column
        for column in dict.fromkeys([*ATTRIBUTES, *further_attributes])
        if any(entry.labels.get(column) for entry in rows)
    )
    problems += [
        (0, f"the column {column!r} is empty")
        for column in further_attributes
        if rows and column not in attributes
    ]
    if not _allows_a_trial(rows, attributes):
        problems.append(
            (
                0,
                "no trial can be formed from the usable rows: that takes a class with two values "
                f"of an attribute, or {MIN_CLASSES} classes",
            )
        )
    provenance = read_provenance(path.parent)
    return ImageSet(
        images=gather(path, rows, problems),
        origin=provenance.origin if provenance else "own",
        attributes=attributes,
        settings=provenance.settings if provenance else {},
        shapes=provenance.shapes if provenance else {},
        standard=provenance is not None and provenance.origin != "rendered",
        row_counts=dict(counts),
    )


def _allows_a_trial(entries: Sequence[Entry], attributes: Sequence[str]) -> bool:
    values = defaultdict(set)
    for entry in entries:
        for column in attributes:
            if entry.labels[column]:
                values[entry.labels["class"], column].add(entry.labels[column])
    classes = {entry.labels["class"] for entry in entries}
    return len(classes) >= MIN_CLASSES or any(len(found) > 1 for found in values.values())
