"""The files under tables/: each figure's numbers, and the error analysis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, fields

from attr_eval.core.case import Task
from attr_eval.core.measurement import interval
from attr_eval.core.pooled import Pooled
from attr_eval.report.markup import Table
from attr_eval.report.mistakes import confusions, spread
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import number, span
from attr_eval.results.tasks import TaskResult
from attr_eval.storage.spreadsheet import Cell, to_csv

Cells = Sequence[Cell]
KEY_COLUMNS = (*(field.name for field in fields(Task)), "custom_weights")
SHEET_COLUMNS = (
    "accuracy", "sd", "ci_low", "ci_high", "chance", "seeds", "classes",
    "paper", "range_low", "range_high", "verdict", "metric", "value",
)  # fmt: skip


def table_files(exhibits: Sequence[Exhibit]) -> Iterator[tuple[str, str]]:
    """The name and the text of each file."""
    for exhibit in exhibits:
        unit = (
            f" {exhibit.metric.name.capitalize()} in {exhibit.metric.unit}:"
            if exhibit.metric
            else ""
        )
        caption = (
            f"{exhibit.place.label}: {exhibit.title}.{unit} "
            "mean and sd over seeds, and the 95% interval over classes."
        )
        table = _readable(exhibit)
        rows = (_rounded([*_key(each), *_numbers(each)]) for each in exhibit.results)
        yield f"{exhibit.stem}.csv", to_csv((*KEY_COLUMNS, *SHEET_COLUMNS), rows)
        yield f"{exhibit.stem}.md", f"{caption}\n\n{table.as_markdown()}"
        yield f"{exhibit.stem}.tex", f"% {caption}\n% Needs booktabs.\n{table.as_latex()}"
    measured = [(_key(f), f.pooled) for exhibit in exhibits for f in exhibit.results if f.pooled]
    for name, (columns, rows_of) in BREAKDOWNS.items():
        rows = (_rounded([*key, *row]) for key, pooled in measured for row in rows_of(pooled))
        yield f"{name}.csv", to_csv((*KEY_COLUMNS, *columns), rows)


def _readable(exhibit: Exhibit) -> Table:
    columns: dict[str, Callable[[TaskResult], str]] = {
        "Model": lambda finding: finding.name,
        "Mean ± sd": lambda finding: finding.mean_and_sd,
        "95% interval": lambda finding: span(finding.interval),
        "Chance": lambda finding: number(finding.chance),
        "Paper": lambda finding: number(finding.paper),
        "Range": lambda finding: span(finding.accepted),
        "Verdict": lambda finding: finding.verdict_text,
    }
    if exhibit.protocol != "released":
        del columns["Paper"]
    rows = [
        [title, *(cell(finding) for cell in columns.values())]
        for title, panel in exhibit.panels.items()
        for finding in panel
    ]
    return Table(["Test", *columns], rows, numeric=range(2, len(columns)))


def _key(finding: TaskResult) -> Cells:
    return [*asdict(finding.task).values(), finding.custom_weights]


def _numbers(finding: TaskResult) -> Cells:
    measured: Cells = [None] * 7
    if pooled := finding.pooled:
        counts = pooled.seeds, len(pooled.per_class)
        measured = [pooled.accuracy, pooled.sd, *_ends(finding.interval), pooled.chance, *counts]
    value = (pooled.metric.name, pooled.value) if pooled else (None, None)
    return [*measured, finding.paper, *_ends(finding.accepted), finding.verdict_text, *value]


def _per_value(pooled: Pooled) -> Iterator[Cells]:
    for value, result in pooled.per_value.items():
        ends = _ends(interval(result.accuracy, result.margin))
        yield value, result.trials, result.accuracy, *ends, result.predicted


def _ends(bounds: tuple[float | None, float | None] | None) -> Cells:
    return bounds or (None, None)


def _rounded(cells: Cells) -> Cells:
    return [round(cell, 4) if isinstance(cell, float) else cell for cell in cells]


BREAKDOWNS: dict[str, tuple[Sequence[str], Callable[[Pooled], Iterable[Cells]]]] = {
    "per_value": (("value", "trials", "accuracy", "ci_low", "ci_high", "predicted"), _per_value),
    "per_class": (("class", "accuracy"), lambda pooled: pooled.per_class.items()),
    "confusion": (
        ("target", "chosen", "trials", "share"),
        lambda pooled: confusions(pooled).values(),
    ),
    "spread": (
        ("favorite", "share", "even_share", "evenness"),
        lambda pooled: filter(None, [spread(pooled)]),
    ),
}
