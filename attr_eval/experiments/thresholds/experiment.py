"""Thresholds as an experiment: on the rendered ladders, or on a manifest's numeric columns."""

from collections.abc import Iterator
from dataclasses import replace

from attr_eval.core.case import Case, Task
from attr_eval.core.labels import Labels
from attr_eval.core.trials import Trials
from attr_eval.errors import NotMeasurable
from attr_eval.experiments.thresholds.figure import curves_chart
from attr_eval.experiments.thresholds.metric import Threshold
from attr_eval.experiments.thresholds.trials import MIN_RUNGS, is_graded, matching_trials
from attr_eval.figures.charts import Chart
from attr_eval.measuring.experiment import Experiment
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.tasks import Results
from attr_eval.stimuli.ladders.audit import faults_of
from attr_eval.stimuli.ladders.collection import default_classes, load_ladders, read_turn
from attr_eval.stimuli.ladders.design import LADDERS
from attr_eval.stimuli.table import ImageSet

RENDERED = "ladders"  # The name of the set of images.


class Thresholds(Experiment):
    name = "thresholds"
    title = "Thresholds"
    description = (
        "How fine a difference does a model see? It matches an object to one of two turned copies, "
        "of which the other differs by a step. The threshold is the step that it gets 75% right."
    )
    attributes = tuple(LADDERS)
    seeds = (0,)  # Every pair of rungs is used, so there is nothing to draw.

    def tasks(self, harness: Harness) -> list[Task]:
        read_turn(harness.options.turn)
        source = harness.stimuli.sources["synthetic"]
        tested = [(name, RENDERED) for name in LADDERS]
        if isinstance(source, ImageSet):
            graded = [name for name in source.attributes if is_graded(source.column(name))]
            tested = [(name, "synthetic") for name in graded] or tested
        return [
            self.task(model, attribute, self.name, images)
            for model in harness.specs
            for attribute, images in tested
        ]

    def labels(self, task: Task, harness: Harness) -> Labels:
        if task.images == RENDERED:
            ladders = harness.stimuli.images(RENDERED, lambda: _ladders(harness))
            key = RENDERED, task.attribute
            return harness.stimuli.subset(key, lambda: AuditedLadder(ladders, task.attribute))
        labels = super().labels(task, harness)
        if not is_graded(labels.values[task.attribute]):
            raise NotMeasurable(
                f"These classes have no {MIN_RUNGS} numbers in the column {task.attribute}. "
                "Add classes or images."
            )
        return labels

    def trials(self, case: Case, labels: Labels) -> Trials:
        if not isinstance(labels, AuditedLadder):
            return matching_trials(labels, case.attribute, by_ratio=False)
        trials = matching_trials(labels, case.attribute, by_ratio=LADDERS[case.attribute].by_ratio)
        return replace(trials, left_out={**trials.left_out, **labels.left_out})

    def metric(self, task: Task) -> Threshold:
        rendered = task.images == RENDERED
        return Threshold(LADDERS[task.attribute].unit if rendered else f"units of {task.attribute}")

    def place(self, task: Task) -> Place:
        return Place(self.name, self.title, task.attribute, self.description)

    def charts(self, exhibit: Exhibit, results: Results) -> list[Chart]:
        return [curves_chart(exhibit, results)]

    def findings(self, results: Results) -> Iterator[str]:
        for model in results.colors:
            found, never = [], []
            for result in results.measured:
                task, pooled = result.task, result.pooled
                if pooled and (task.model, task.experiment) == (model, self.name):
                    under = "under " if pooled.details["reached"] == "under" else ""
                    if pooled.value is None:
                        never.append(task.attribute)
                    else:
                        found.append(
                            f"{task.attribute} {under}{pooled.value:.3g} {pooled.metric.unit}"
                        )
            if found:
                yield f"The thresholds of {results.name(model)}: {', '.join(found)}."
            if never:
                yield f"{results.name(model)} stays under 75% at every step of {', '.join(never)}."


def _ladders(harness: Harness) -> ImageSet:
    stimuli, source = harness.stimuli, harness.stimuli.sources["synthetic"]
    if isinstance(source, ImageSet):
        raise NotMeasurable(
            f"Thresholds need a column with {MIN_RUNGS} or more numbers. Name one of the "
            "manifest's with --attribute, or leave --stimuli out to use the rendered ladders."
        )
    chosen = [name for name in stimuli.classes if name in source.classes]
    classes = chosen if harness.options.classes else default_classes(source)
    return load_ladders(source, classes, read_turn(harness.options.turn), stimuli.progress)


class AuditedLadder(Labels):
    """One attribute's images, of the classes whose ladder varies that attribute and no other."""

    def __init__(self, ladders: ImageSet, attribute: str) -> None:
        images = ladders.where(lambda image: image.label("ladder") == attribute)
        faults = faults_of(images.images)
        faulty = {fault.class_name for fault in faults}
        if len(faulty) == len(images.classes):
            reason = str(faults[0]) if faults else "None of the classes is a rendered one."
            raise NotMeasurable(f"No {attribute} ladder can be used. {reason} Add other classes.")
        names = ", ".join(sorted(faulty))
        self.left_out = {f"classes whose ladder fails the audit ({names})": len(faulty)}
        columns = (attribute, "matched") if attribute == "number" else (attribute,)
        sound = images.of_classes({*images.classes} - faulty)
        super().__init__(replace(sound, attributes=columns))
