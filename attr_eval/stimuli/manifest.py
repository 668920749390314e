"""A user's table of images: `path`, `class`, and any columns of attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from attr_eval.errors import StimulusError
from attr_eval.stimuli.checking import ImageRow, own_images
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.export import COLUMNS, read_provenance
from attr_eval.stimuli.labels import AMBIGUOUS_NUMBER, clean_label
from attr_eval.stimuli.paths import FileFinder
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet
lazy from attr_eval.stimuli.standard import is_standard

ALIASES = {"file_name": "path", "file name": "path", "filename": "path", "label": "class"}


def read_manifest(
    path: Path, further_attributes: Sequence[str] = (), *, pad: bool = True
) -> ImageSet:
    sheet = Sheet(path, ["path", "class", *further_attributes], [*ATTRIBUTES, "variant"], ALIASES)
    finder = FileFinder(path.parent)
    rows: dict[str, ImageRow] = {}
    counts = Counter({"used": 0})
    for number, cells in sheet:
        written = cells.pop("path")
        labels = {column: clean_label(cell, column) for column, cell in cells.items()}
        try:
            _check_row(written, labels)
            location = finder.find(written)
        except StimulusError as error:
            sheet.problems.append((number, str(error)))
            continue
        row = ImageRow(number, finder.name_of(location), location, labels)
        first = rows.setdefault(location, row)
        if first.labels != labels:
            sheet.problems.append((number, f"{written} has other labels in row {first.number}"))
        counts["used" if first is row else "set aside: repeats an earlier row"] += 1

    provenance = read_provenance(path.parent)
    images = own_images(path, list(rows.values()), sheet.problems, further_attributes, pad=pad)
    untested = [name for name in sheet.other_columns if not (provenance and name in COLUMNS)]
    images = replace(images, row_counts=dict(counts), untested=tuple(dict.fromkeys(untested)))
    if provenance is None:
        return images
    images = replace(
        images, origin=provenance.origin, settings=provenance.settings, shapes=provenance.shapes
    )
    return replace(images, standard=is_standard(images, path.parent))


def _check_row(written: str, labels: dict[str, str]) -> None:
    if not written or not labels["class"]:
        raise StimulusError(f"the {'class' if written else 'path'} is empty")
    for column, label in labels.items():
        if column not in {"class", "variant"} and AMBIGUOUS_NUMBER.fullmatch(label):
            readings = f"{label.replace(',', '')} or {label.replace(',', '.')}"
            raise StimulusError(f"the {column} {label} could be {readings}; write one of those")
