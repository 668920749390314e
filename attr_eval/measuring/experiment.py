"""What an experiment is. Only `name` and `trials` have no default."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, SEEDS, Case, Task
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement
from attr_eval.core.metrics import Accuracy, Metric
from attr_eval.core.rows import Expectation, Verdict
from attr_eval.core.run import Run
from attr_eval.core.scorers import Scorer
from attr_eval.core.trials import Trials
from attr_eval.figures.bars import bar_chart
from attr_eval.figures.charts import Chart
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.names import task_title
from attr_eval.results.tasks import Results

if TYPE_CHECKING:
    from attr_eval.measuring.harness import Harness


@dataclass(frozen=True)
class Needs:
    """What a model must embed for a task."""

    labels: Labels
    words: Sequence[tuple[str, str]] = ()
    layers: bool = False


class Experiment(ABC):
    name: str  # In case ids and in results.csv.
    title = ""
    description = ""  # What it asks, for the reader of a report.
    attributes: Sequence[str] = ()  # By default, those that the images have labels for.
    seeds: Sequence[int] = SEEDS
    min_trials = 10

    def task(
        self, model: str, attribute: str, mode: str = BY_PROTOTYPE, images: str = "synthetic"
    ) -> Task:
        return Task(model, attribute, mode, "", images, experiment=self.name)

    def tasks(self, harness: Harness) -> Iterable[Task]:
        """Called while pytest collects, so it must neither render nor load anything."""
        attributes = self.attributes or harness.stimuli.attributes
        return [self.task(model, attribute) for model in harness.specs for attribute in attributes]

    def layers(self, case: Case, harness: Harness) -> Sequence[str]:
        """A case has a result for each of these. Only the loaded model knows its layers."""
        return [""]

    def labels(self, task: Task, harness: Harness) -> Labels:
        """The images that the trials are drawn from."""
        return harness.stimuli.labels(task.images).having(task.attribute)

    @abstractmethod
    def trials(self, case: Case, labels: Labels) -> Trials:
        """The same for every model, so that results are paired: never read `case.model`."""

    def needs(self, task: Task, harness: Harness) -> Iterable[Needs]:
        labels = self.labels(task, harness)
        by_text = task.mode == BY_TEXT
        yield Needs(labels, self.trials(task.at(self.seeds[0]), labels).words if by_text else ())

    def scorer(self, case: Case, trials: Trials, harness: Harness) -> Scorer:
        return harness.scorer(case, trials)

    def metric(self, task: Task) -> Metric:
        return Accuracy()

    # Agreement with published results.

    def expectation(self, task: Task, harness: Harness) -> Expectation | None:
        return None

    def require_valid(self, case: Case, harness: Harness) -> None:  # noqa: B027
        """Raise InvalidMeasurement if a control fails."""

    def judge(self, case: Case, measurement: Measurement, harness: Harness) -> tuple[Verdict, str]:
        return "no range", ""

    def judge_joined(self, run: Run) -> Run:
        """Decide what several runs can decide only together."""
        return run

    # Reports, which have only the stored run.

    def place(self, task: Task) -> Place:
        return Place(self.name, self.title or self.name, task_title(task), self.description)

    def charts(self, exhibit: Exhibit, results: Results) -> Iterable[Chart]:
        return [bar_chart(exhibit)]

    def findings(self, results: Results) -> Iterable[str]:
        """What was found, in plain sentences."""
        return []

    def remarks(self, results: Results) -> Iterable[str]:
        """What a reader must know beside the numbers."""
        return []
