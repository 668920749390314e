"""What a figure shows, as plain data, and a cache that spares most runs from drawing it."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from attr_eval.errors import StorageError
from attr_eval.report.exhibits import Sheet
from attr_eval.report.findings import Finding
from attr_eval.report.names import PAPER_MODELS, in_order, model_name
from attr_eval.storage.cache import cache_path
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, read_digest
from attr_eval.storage.files import write_atomically
lazy from attr_eval.report.bars import draw

DRAWING_CODE = ("bars.py", "canvas.py")


@dataclass(frozen=True, kw_only=True)
class Bar:
    row: int
    color: str
    accuracy: float | None
    sd: float | None
    interval: tuple[float, float] | None
    chance: float | None
    paper: float | None
    absence: str  # Why there is no accuracy, if there is none.


@dataclass(frozen=True)
class Chart:
    title: str
    rows: list[tuple[str, bool]]  # A model's name, and whether it ran on custom weights.
    panels: list[tuple[str, list[Bar]]]


class Pictures(NamedTuple):
    pdf: bytes
    png: bytes


def chart_of(sheet: Sheet) -> Chart:
    shown = {
        title: [each for each in panel if each.results or each.paper is not None]
        for title, panel in sheet.panels.items()
    }
    rows = {each.task.model: each for panel in shown.values() for each in panel}
    models = in_order(rows, PAPER_MODELS)
    return Chart(
        f"{sheet.title}, {sheet.protocol} protocol",
        [(model_name(model), rows[model].custom_weights) for model in models],
        [
            (title, [_bar(each, models.index(each.task.model)) for each in panel])
            for title, panel in shown.items()
            if panel
        ],
    )


def _bar(finding: Finding, row: int) -> Bar:
    pooled = finding.pooled
    return Bar(
        row=row,
        color=finding.color,
        accuracy=pooled.accuracy if pooled else None,
        sd=pooled.sd if pooled else None,
        interval=finding.interval,
        chance=finding.chance,
        paper=finding.paper,
        absence="" if pooled else finding.verdict,
    )


def pictures_of(chart: Chart) -> Pictures:
    code = [read_digest(Path(__file__).with_name(name)) for name in DRAWING_CODE]
    key = digest_of([asdict(chart), code, version("matplotlib")])
    path = cache_path("figures", f"{key}.json")
    if stored := read_checked(path):
        return Pictures(*map(b64decode, stored))

    pictures = draw(chart)
    with suppress(StorageError):  # A read-only cache costs time, and nothing else.
        write_checked(path, [b64encode(content).decode() for content in pictures])
    return pictures


def write_pictures(pictures: Pictures, folder: Path, stem: str) -> None:
    for kind, content in pictures._asdict().items():
        write_atomically(folder / f"{stem}.{kind}", content)
