"""Results sorted into figures and tables."""

from dataclasses import dataclass
from functools import cached_property

from attr_eval.core.measurement import Quantity
from attr_eval.results.names import metric_title
from attr_eval.results.tasks import TaskResult


@dataclass(frozen=True)
class Place:
    """Where an experiment shows a task."""

    label: str  # Of the figure or table.
    title: str
    panel: str
    question: str = ""
    drawn: bool = True
    in_terminal: bool = True


@dataclass(frozen=True)
class Exhibit:
    """A figure or table under one protocol. A panel is a test, with a result for each model."""

    experiment: str
    place: Place  # That of its first task.
    protocol: str
    panels: dict[str, list[TaskResult]]

    @property
    def title(self) -> str:
        return self.place.title + (f", {self.protocol} protocol" if self.protocol else "")

    @property
    def number(self) -> str:
        """Its label if that is one such as "Figure 5", and not just a name for its files."""
        return self.place.label if self.place.label[-1:].isdigit() else ""

    @property
    def heading(self) -> str:
        return f"{self.number}: {self.title}" if self.number else self.title

    @property
    def stem(self) -> str:
        """The name of its files, such as "figure5-released"."""
        label = "".join(sign for sign in self.place.label.lower() if sign.isalnum() or sign == "-")
        return "-".join(filter(None, [label, self.protocol]))

    @cached_property
    def results(self) -> list[TaskResult]:
        return [result for panel in self.panels.values() for result in panel]

    @cached_property
    def measured(self) -> list[TaskResult]:
        return [result for result in self.results if result.pooled]

    @cached_property
    def metric(self) -> Quantity | None:
        return next((result.pooled.metric for result in self.results if result.pooled), None)

    @cached_property
    def in_percent(self) -> bool:
        return all(result.metric.unit == "%" for result in self.measured)

    @cached_property
    def mixes_metrics(self) -> bool:
        return len({result.metric for result in self.measured}) > 1

    @cached_property
    def value_heading(self) -> str:
        metric = self.metric
        title = metric_title(metric) if metric and not self.mixes_metrics else "result"
        return title[:1].upper() + title[1:]
