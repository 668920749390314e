"""The top of the page: what was measured, whether it agrees with the paper, and where not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import counted
from attr_eval.results.tasks import WORST_FIRST, Results, TaskResult

ORIGINS = {
    "builtin": "built-in images",
    "rendered": "images rendered with changed settings",
    "generated": "generated images",
    "paper": "images of the paper's dataset",
    "konkle": "Konkle photos",
    "own": "images of the user's own",
}


@dataclass(frozen=True)
class Overview:
    headline: str
    scope: str
    counts: dict[str, int]  # Of the run's tasks, by verdict, the best first.
    misses: list[TaskResult]  # Measured and held to a range, and not in agreement.
    models: list[str]
    grid: list[tuple[Exhibit, str, list[TaskResult | None]]]  # A test, with a cell for each model.


def overview_of(results: Results, exhibits: Sequence[Exhibit]) -> Overview:
    measured = [finding for exhibit in exhibits for finding in exhibit.measured]
    judged = [finding for finding in measured if finding.accepted]
    misses = [finding for finding in judged if finding.verdict != "agrees"]
    counts = Counter(finding.verdict for finding in results.tasks.values())
    order = ["agrees", "no range", *WORST_FIRST]

    selected = {finding.task.model for finding in results.tasks.values()}
    models = [model for model in results.colors if model in selected]
    grid = []
    for exhibit in exhibits:
        for title, panel in exhibit.panels.items() if exhibit.protocol != "described" else ():
            by_model = {finding.task.model: finding for finding in panel}
            cells = [by_model.get(model) for model in models]
            if any(cells):
                grid.append((exhibit, title, cells))
    broken = counts["invalid"] + counts["error"]
    headline = _headline(len(measured), len(judged), len(judged) - len(misses))
    if results.run.comparison and results.run.comparison.fails:
        headline = f"Worse than the baseline. {headline}"
    return Overview(
        headline=headline + (f"; {counted(broken, 'measurement')} failed" if broken else ""),
        scope=_scope(results, measured),
        counts={verdict: counts[verdict] for verdict in order if counts[verdict]},
        misses=sorted(misses, key=lambda finding: order.index(finding.verdict)),
        models=models,
        grid=grid,
    )


def _headline(measured: int, judged: int, agreeing: int) -> str:
    if not measured:
        return "Nothing was measured"
    if not judged:
        return f"{counted(measured, 'result')}, with no range in the paper"
    verb = "agrees" if 1 in {agreeing, judged} else "agree"
    return f"{agreeing} of {counted(judged, 'comparable result')} {verb} with the paper"


def _scope(results: Results, measured: Sequence[TaskResult]) -> str:
    found = {finding.task.model for finding in measured}
    if not found:
        return ""
    models = ", ".join(results.name(model) for model in results.colors if model in found)
    images = " and ".join(
        f"{sum(each.count for each in record.classes.values()):,} {ORIGINS.get(record.origin, 'images')} "
        f"({counted(len(record.classes), 'class')})"
        for record in results.run.images.values()
    )
    return f"Measured: {models}{f', on {images}' if images else ''}."
