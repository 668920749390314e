"""A run as the reports see it: a result for each task, with its seeds pooled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from attr_eval.core.case import Task
from attr_eval.core.measurement import ACCURACY, Quantity
from attr_eval.core.pooled import Pooled, pool_by_task
from attr_eval.core.rows import CaseResult, Verdict
from attr_eval.core.run import Run
from attr_eval.results.names import (
    MISSING,
    Bounds,
    model_colors,
    model_name,
    number,
    span,
    value_text,
    value_with_unit,
)

# Several seeds, or the parts of a claim, are summed up by the first of these that any one has.
WORST_FIRST: tuple[Verdict, ...] = (
    "error", "invalid", "deviates", "unconfirmed", "known deviation", "inconclusive",
    "not measured", "calibrated", "agrees", "no range", "not run",
)  # fmt: skip
WITHOUT_NUMBER: tuple[Verdict, ...] = ("error", "invalid", "not measured", "not run")


def count_verdicts(verdicts: Iterable[Verdict]) -> dict[str, int]:
    counts = Counter(verdicts)
    return {verdict: counts[verdict] for verdict in WORST_FIRST if counts[verdict]}


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    task: Task
    name: str  # The model's, with a mark if it ran on custom weights.
    color: str
    custom_weights: bool
    cases: Sequence[CaseResult]  # One for each seed.
    pooled: Pooled | None

    @property
    def verdict(self) -> Verdict:
        return min((each.verdict for each in self.cases), key=WORST_FIRST.index)

    @property
    def verdict_text(self) -> str:
        """With a count, such as "deviates 1/3", where only some seeds have that verdict."""
        alike = sum(each.verdict == self.verdict for each in self.cases)
        return self.verdict + (f" {alike}/{len(self.cases)}" if alike < len(self.cases) else "")

    @property
    def reason(self) -> str:
        """That of the first seed with the verdict. It quotes the seed's number, not the mean."""
        told = (each for each in self.cases if each.verdict == self.verdict and each.reason)
        return next((f"Seed {each.case.seed}: {each.reason}" for each in told), "")

    @property
    def tolerance(self) -> tuple[float, float] | None:
        """This project's tolerance around the published value."""
        ranges = (each.expected for each in self.cases if each.expected)
        return next(((each.low, each.high) for each in ranges), None)

    @property
    def paper(self) -> float | None:
        """The published value, where the result is held to it under the paper's own protocol."""
        values = (each.expected.paper for each in self.cases if each.expected)
        return next(values, None) if self.task.protocol == "released" else None

    @property
    def interval(self) -> Bounds | None:
        return self.pooled.interval if self.pooled else None

    @property
    def chance(self) -> float | None:
        return self.pooled.chance if self.pooled else None

    @property
    def mean_and_sd(self) -> str:
        if self.pooled is None:
            return MISSING
        sd = "" if self.pooled.sd is None else f" ± {number(self.pooled.sd, self.metric)}"
        return value_text(self.pooled) + sd

    @property
    def metric(self) -> Quantity:
        return self.pooled.metric if self.pooled else ACCURACY

    @property
    def with_unit(self) -> str:
        return value_with_unit(self.pooled) if self.pooled else MISSING

    @property
    def interval_text(self) -> str:
        return span(self.interval, self.metric)

    @property
    def chance_text(self) -> str:
        return number(self.chance, self.metric)

    @property
    def fails(self) -> bool:
        return any(each.outcome == "failed" for each in self.cases)


class Results:
    """`tasks` goes model by model, and within a model in the run's own order."""

    def __init__(self, run: Run, thumbnails: Path | None = None) -> None:
        self.run = run
        # Found by listing, so that a digest in run.json is never followed as a path.
        self.thumbnails = {it.stem: it for it in thumbnails.glob("*.jpg")} if thumbnails else {}
        cases = defaultdict(list)
        for row in run.cases:
            cases[row.case.task].append(row)
        pooled = pool_by_task(run.cases)
        self.colors = model_colors(task.model for task in cases)
        self.custom = [name for name, model in run.models.items() if model.custom_weights]
        self.tasks = {
            task: TaskResult(
                task=task,
                name=self.name(task.model),
                color=self.colors[task.model],
                custom_weights=task.model in self.custom,
                cases=cases[task],
                pooled=pooled.get(task),
            )
            for task in sorted(cases, key=lambda task: list(self.colors).index(task.model))
        }
        self.measured = [result for result in self.tasks.values() if result.pooled]

    def name(self, model: str) -> str:
        return model_name(model) + (" (custom weights)" if model in self.custom else "")
