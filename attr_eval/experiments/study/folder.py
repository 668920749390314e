"""A study's folder: the images, trials.csv, the page, and a record to check them against."""

import io
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

lazy import jinja2

from attr_eval.core.case import BY_TEXT
from attr_eval.core.measurement import Record
from attr_eval.errors import StimulusError, listed
from attr_eval.experiments.study.design import Pick
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.pixels import decode_image, read_bytes, scaled_down
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet, LabelledImage, Origin
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, file_digests
from attr_eval.storage.files import write_atomically
from attr_eval.storage.spreadsheet import to_csv

TRIALS, PRACTICE, PAGE, RECORD = "trials.csv", "practice.csv", "index.html", "study.json"
COLUMNS = (
    "trial", "left", "right", "target", "probe", "words", "class", "attribute", "mode",
    "value", "distractor", "step", "unit",
)  # fmt: skip
PICTURED = ("left", "right", "probe")
MAX_SIDE = 1024
type Row = dict[str, str]


class Study(Record):
    trials: list[Row]  # Trial n is at place n - 1.
    labels: dict[str, dict[str, str]]  # Of each image, by its path in the folder.
    origin: Origin
    shareable: bool

    @cached_property
    def id(self) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return f"s{digest_of(self.trials)[:10]}"


def write_study(
    folder: Path, practice: Sequence[Pick], picks: Sequence[Pick], source: ImageSet
) -> Study:
    paths: dict[str, str] = {}
    labels: dict[str, dict[str, str]] = {}

    def saved(image: LabelledImage, attribute: str) -> str:
        if image.key not in paths:
            content = _as_shown(image, rendered=source.origin in {"builtin", "rendered"})
            paths[image.key] = f"images/{digest_of_bytes(content)}.png"
            write_atomically(folder / paths[image.key], content)
        kept = filter(image.label, ("class", *ATTRIBUTES, attribute))
        labels.setdefault(paths[image.key], {}).update({it: image.label(it) for it in kept})
        return paths[image.key]

    def row_of(number: str, pick: Pick) -> Row:
        condition, at, side = pick
        trials, by_text = condition.trials, condition.mode == BY_TEXT
        images, attribute = trials.labels.images, trials.attribute
        target, distractor = (images[row] for row in trials.choices[at])
        return {
            "trial": number,
            side: saved(target, attribute),
            "right" if side == "left" else "left": saved(distractor, attribute),
            "target": side,
            "probe": "" if by_text else saved(images[trials.probe[at]], attribute),
            "words": " ".join(trials.words[trials.probe[at]]).strip() if by_text else "",
            "class": target.label("class"),
            "attribute": attribute,
            "mode": condition.mode,
            "value": target.label(attribute),
            "distractor": distractor.label(attribute),
            "step": f"{trials.columns['step'][at]:g}" if condition.unit else "",
            "unit": condition.unit,
        }

    rows = [row_of(str(number), pick) for number, pick in enumerate(picks, start=1)]
    study = Study(trials=rows, labels=labels, origin=source.origin, shareable=source.shareable)
    practice_rows = [row_of(f"p{number}", pick) for number, pick in enumerate(practice, start=1)]
    for name, table in ((TRIALS, rows), (PRACTICE, practice_rows)):
        write_atomically(folder / name, to_csv(COLUMNS, ([it[c] for c in COLUMNS] for it in table)))
    write_atomically(folder / PAGE, _page(study, practice_rows))
    write_checked(folder / RECORD, study.model_dump())
    return study


def _as_shown(image: LabelledImage, rendered: bool) -> bytes:
    """Upright, in sRGB and with no metadata, so that a browser shows what a model is given."""
    content = read_bytes(image.path)
    if rendered and content.startswith(b"\x89PNG") and not image.padded:
        return content  # The same bytes find the embeddings that other runs stored.
    picture = decode_image(content, image.name, square=image.padded)
    scaled_down(picture, MAX_SIDE).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _page(study: Study, practice: Sequence[Row]) -> str:
    """The page is not told the targets, but for those of the practice."""
    shown = [
        {column: row[column] for column in ("trial", "words", *PICTURED)} for row in study.trials
    ]
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    data = {"id": study.id, "practice": practice, "trials": shown}
    return jinja2.Environment(autoescape=True).from_string(template).render(study=data)


def read_study(folder: Path) -> tuple[Study, ImageSet]:
    """Refuses a folder that is not as it was written, since people may have seen other trials."""
    if not (record := read_checked(folder / RECORD)):
        raise StimulusError(
            f"{folder / RECORD} is missing or was changed. Give --study a folder as "
            "`attr-eval study` wrote it."
        )
    study = Study.model_validate(record)
    present = [name for name in study.labels if (folder / name).is_file()]
    digests = dict(zip(present, file_digests([folder / name for name in present]), strict=True))
    intact = {name for name, digest in digests.items() if digest == Path(name).stem}
    if changes := list(_changes(study, folder / TRIALS, intact)):
        raise StimulusError(
            f"The study was changed. In {folder / TRIALS}:\n{listed(changes)}\n"
            "Restore the folder, or write it again with the same `attr-eval study` command."
        )
    images = (
        LabelledImage(name, str((folder / name).absolute()), digests[name], labels)
        for name, labels in study.labels.items()
    )
    return study, ImageSet(
        images=tuple(images),
        origin=study.origin,
        attributes=tuple(dict.fromkeys(row["attribute"] for row in study.trials)),
        settings={"study": study.id},
        shareable=study.shareable,
    )


def _changes(study: Study, path: Path, intact: set[str]) -> Iterator[str]:
    """A table that was only sorted, or saved again by a spreadsheet, has none."""
    sheet, unseen = Sheet(path, COLUMNS), {row["trial"]: row for row in study.trials}
    for number, cells in sheet:
        if not (row := unseen.pop(as_compared(cells["trial"]), None)):
            yield f"row {number}: trial {cells['trial']!r} is not the study's, or comes twice"
            continue
        for column in COLUMNS:
            if as_compared(cells[column]) != as_compared(row[column]):
                yield f"row {number}: {column} is {cells[column]!r}, and was {row[column]!r}"
            elif column in PICTURED and row[column] and row[column] not in intact:
                yield f"row {number}: {row[column]} is missing or is another picture"
    yield from (f"row {number} {problem}" for number, problem in sheet.problems)
    yield from (f"trial {trial} is missing" for trial in unseen)


def as_compared(cell: str) -> str:
    return clean_label(cell.replace(",", "."), "value")
