"""The files under tables/: each figure's numbers, and the error analysis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields

from attr_eval.core.case import Task
from attr_eval.core.measurement import Measurement, interval
from attr_eval.core.pooled import Pooled
from attr_eval.report.error_analysis import confusions, spread
from attr_eval.report.markup import Table, markdown
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import MISSING, Bounds, model_name, number, span, with_interval
from attr_eval.results.tasks import TaskResult
from attr_eval.storage.spreadsheet import Cell, to_csv

type Cells = Sequence[Cell]
KEY_COLUMNS = (*(field.name for field in fields(Task)), "custom_weights")
BRIEF_COLUMNS = ("95% interval", "Chance", "Paper", "Verdict")
RESULT_COLUMNS = (
    "accuracy", "sd", "ci_low", "ci_high", "chance", "seeds", "classes", "metric", "unit", "value",
    "paper", "range_low", "range_high", "verdict",
)  # fmt: skip


def table_files(exhibits: Sequence[Exhibit]) -> Iterator[tuple[str, str]]:
    """The name and the text of each file."""
    for exhibit in exhibits:
        rows = (_rounded([*_key(each), *_numbers(each)]) for each in exhibit.results)
        yield f"{exhibit.stem}.csv", to_csv((*KEY_COLUMNS, *RESULT_COLUMNS), rows)
        if exhibit.measured:
            caption = f"{exhibit.heading}. Mean ± sd over seeds, and the 95% interval."
            caption, table = " ".join(caption.split()), readable(exhibit)
            yield f"{exhibit.stem}.md", f"{markdown(caption)}\n\n{table.as_markdown()}"
            yield f"{exhibit.stem}.tex", f"% {caption}\n% Needs booktabs.\n{table.as_latex()}"
    measured = [(_key(each), each.pooled) for it in exhibits for each in it.results if each.pooled]
    for name, (columns, rows_of) in BREAKDOWNS.items():
        rows = (_rounded([*key, *row]) for key, pooled in measured for row in rows_of(pooled))
        yield f"{name}.csv", to_csv((*KEY_COLUMNS, *columns), rows)


def readable(exhibit: Exhibit, brief: bool = False) -> Table:
    """A row for each measured result. A `brief` table fits a terminal."""
    columns = columns_of(exhibit)
    if brief:
        columns = [name for name in columns if name in {exhibit.value_heading, *BRIEF_COLUMNS}]
    rows = [
        [
            title + (f" {layer}" if (layer := result.task.layer) not in title else ""),
            _marked(result) if brief else result.name,
            *(cells.get(name, MISSING) for name in columns),
        ]
        for title, panel in exhibit.panels.items()
        for result in panel
        if result.pooled and (cells := result_cells(exhibit, result))
    ]
    numeric = [at for at, name in enumerate(columns, 2) if name != "Verdict"]
    return Table(["Test", "Model", *columns], rows, numeric)


def columns_of(exhibit: Exhibit) -> list[str]:
    """Those in which some result has something to say."""
    rows = [result_cells(exhibit, result) for result in exhibit.measured]
    names = dict.fromkeys(name for row in rows for name in row)
    blank = {MISSING, "no range"}
    return [name for name in names if any(row.get(name, MISSING) not in blank for row in rows)]


def result_cells(exhibit: Exhibit, result: TaskResult) -> dict[str, str]:
    """Where the panels' units differ, each value has its own."""
    parts = result.pooled.parts if result.pooled else {}
    return {
        exhibit.value_heading: result.with_unit if exhibit.mixes_metrics else result.mean_and_sd,
        "95% interval": result.interval_text,
        "Chance": result.chance_text,
        "Paper": number(result.paper),
        "Tolerance": span(result.tolerance),
        "Verdict": result.verdict_text,
    } | {name[:1].upper() + name[1:]: with_interval(part) for name, part in parts.items()}


def _marked(result: TaskResult) -> str:
    return model_name(result.task.model) + "*" * result.custom_weights


def _key(result: TaskResult) -> Cells:
    return [*vars(result.task).values(), result.custom_weights]


def _numbers(result: TaskResult) -> Cells:
    measured: Cells = [None] * 10
    if pooled := result.pooled:
        measured = [
            pooled.accuracy, pooled.sd, *_ends(pooled.interval), pooled.chance, pooled.seeds,
            len(pooled.per_class), *_value(pooled),
        ]  # fmt: skip
    return [*measured, result.paper, *_ends(result.tolerance), result.verdict_text]


def _value(measured: Measurement) -> Cells:
    return measured.metric.name, measured.metric.unit, measured.value


def _per_value(pooled: Pooled) -> Iterator[Cells]:
    for value, result in pooled.per_value.items():
        ends = _ends(interval(result.accuracy, result.margin))
        yield value, result.trials, result.accuracy, *ends, result.predicted


def _per_class(pooled: Pooled) -> Iterator[Cells]:
    for name, value in pooled.per_class.items():
        yield name, None if pooled.accuracy is None else value, pooled.metric.name, value


def _parts(pooled: Pooled) -> Iterator[Cells]:
    for name, part in pooled.parts.items():
        yield name, *_value(part), *_ends(part.interval), part.chance


def _ends(bounds: Bounds | None) -> Cells:
    return bounds or (None, None)


def _rounded(cells: Cells) -> Cells:
    return [round(cell, 4) if isinstance(cell, float) else cell for cell in cells]


BREAKDOWNS: dict[str, tuple[Sequence[str], Callable[[Pooled], Iterable[Cells]]]] = {
    "per_value": (("value", "trials", "accuracy", "ci_low", "ci_high", "predicted"), _per_value),
    "per_class": (("class", "accuracy", "metric", "value"), _per_class),
    "parts": (("part", "metric", "unit", "value", "ci_low", "ci_high", "chance"), _parts),
    "confusion": (
        ("target", "chosen", "trials", "share"),
        lambda pooled: confusions(pooled).values(),
    ),
    "spread": (
        ("favorite", "share", "even_share", "evenness"),
        lambda pooled: filter(None, [spread(pooled)]),
    ),
}
