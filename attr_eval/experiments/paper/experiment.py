"""The paper as an experiment: which tasks there are, and which protocol draws their trials."""

from collections.abc import Iterator

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, Case, Task
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement
from attr_eval.core.metrics import Metric
from attr_eval.core.rows import Expectation, Verdict
from attr_eval.core.run import Run
from attr_eval.core.trials import Trials
from attr_eval.experiments.paper import controls, exhibits, findings, released, split, verdicts
from attr_eval.experiments.paper.class_tests import class_test_labels
from attr_eval.experiments.paper.described import described_trials
from attr_eval.figures.charts import Chart
from attr_eval.measuring.experiment import Experiment, Needs
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.tasks import Results
from attr_eval.stimuli.design import SIZE_SYNONYMS, SIZES
from attr_eval.stimuli.table import ImageSet

PROTOCOLS = ("released", "described")


class Paper(Experiment):
    name = "paper"
    title = "The paper's benchmark"
    description = (
        "Does a model tell colors, sizes and textures apart within a class of objects? “Seeing” is "
        "how often it picks right between two objects of one form, and “weighing” how often when "
        "the wrong one has the probe's form. Guessing scores 50 on both."
    )

    def tasks(self, harness: Harness) -> Iterator[Task]:
        source = harness.stimuli.sources["synthetic"]
        sizes = set(source.column("size")) if isinstance(source, ImageSet) else set(SIZES)
        for model in harness.specs:
            for mode in (BY_PROTOTYPE, BY_TEXT) if harness.reads_text(model) else (BY_PROTOTYPE,):
                for protocol in PROTOCOLS:
                    for images in harness.stimuli.sources:
                        yield Task(model, "class", mode, protocol, images)
                    for attribute in source.attributes:
                        # The authors' scripts have no such test to follow.
                        if (attribute, mode, protocol) != ("texture", BY_TEXT, "released"):
                            yield Task(model, attribute, mode, protocol)
            for adjective, size in SIZE_SYNONYMS.items():
                if harness.reads_text(model) and size in sizes:
                    yield Task(model, "size", BY_TEXT, adjective=adjective)

    def labels(self, task: Task, harness: Harness) -> Labels:
        if task.attribute == "class":
            return class_test_labels(harness.stimuli, task.images)
        return super().labels(task, harness)

    def trials(self, case: Case, labels: Labels) -> Trials:
        by_text, seed = case.mode == BY_TEXT, case.seed
        if case.protocol == "described":
            paired = case.images != "photos"
            return described_trials(
                labels, case.attribute, by_text=by_text, seed=seed, counterparts=paired
            )
        if case.attribute == "class":
            draw = released.class_text_trials if by_text else released.class_prototype_trials
            return draw(labels, seed)
        size = SIZE_SYNONYMS.get(case.adjective, "")
        return released.attribute_trials(
            labels, case.attribute, by_text=by_text, seed=seed, adjective=case.adjective, size=size
        )

    def needs(self, task: Task, harness: Harness) -> Iterator[Needs]:
        yield from super().needs(task, harness)
        for control, _, (first, *_) in controls.controls_of(task, harness):
            yield from super().needs(control, first)

    def metric(self, task: Task) -> Metric:
        return split.SplitAccuracy() if split.is_split(task) else super().metric(task)

    def expectation(self, task: Task, harness: Harness) -> Expectation | None:
        return controls.applicable_range(task, harness)

    def require_valid(self, case: Case, harness: Harness) -> None:
        controls.require_working_weights(case.task, harness)

    def judge(self, case: Case, measurement: Measurement, harness: Harness) -> tuple[Verdict, str]:
        return verdicts.judge_case(case, measurement, harness)

    def judge_joined(self, run: Run) -> Run:
        return verdicts.with_joint_claims(run)

    def place(self, task: Task) -> Place:
        return exhibits.place_of(task)

    def charts(self, exhibit: Exhibit, results: Results) -> list[Chart]:
        return [*super().charts(exhibit, results), *split.split_charts(exhibit)]

    def findings(self, results: Results) -> Iterator[str]:
        return findings.findings(results)

    def remarks(self, results: Results) -> Iterator[str]:
        return exhibits.remarks(results)
