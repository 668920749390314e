"""Results sorted into figures and tables."""

from dataclasses import dataclass

from attr_eval.core.measurement import Quantity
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
    def stem(self) -> str:
        """The name of its files, such as "figure5-released"."""
        label = "".join(sign for sign in self.place.label.lower() if sign.isalnum() or sign == "-")
        return "-".join(filter(None, [label, self.protocol]))

    @property
    def results(self) -> list[TaskResult]:
        return [result for panel in self.panels.values() for result in panel]

    @property
    def measured(self) -> list[TaskResult]:
        return [result for result in self.results if result.pooled]

    @property
    def metric(self) -> Quantity | None:
        return next((result.pooled.metric for result in self.results if result.pooled), None)
