"""Score models, and groups of people as further models, on exactly the trials of a study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from attr_eval.core.case import BY_TEXT, Case, Task
from attr_eval.core.draws import Uniform
from attr_eval.core.labels import Labels
from attr_eval.core.pooled import pool
from attr_eval.core.scorers import Scorer
from attr_eval.core.trials import Trials
from attr_eval.errors import NotMeasurable
from attr_eval.experiments import thresholds
from attr_eval.experiments.study.answers import read_groups
from attr_eval.experiments.study.folder import Study, read_study
from attr_eval.experiments.study.scoring import CEILING, WITH, BesidePeople, Group, StudyLabels
from attr_eval.figures.bars import bar_chart
from attr_eval.figures.canvas import GRAY
from attr_eval.figures.charts import Chart
from attr_eval.measuring.experiment import Experiment
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.names import counted, task_title
from attr_eval.results.tasks import Results, TaskResult
from attr_eval.stimuli.table import ImageSet

LADDER = thresholds.EXPERIMENT.name  # The mode of trials from a ladder.


class SameTrials(Experiment):
    name = "study"
    title = "People and models"
    description = (
        "On the two-choice trials of a study, does a model do as well as people, and does it err "
        "on the same ones? Error consistency is Cohen's kappa on right and wrong answers."
    )
    seeds = (0,)  # The trials were drawn when the study was written.
    min_trials = 1  # Children sit through few, and many children make up for that.

    def tasks(self, harness: Harness) -> list[Task]:
        if not harness.options.study:
            return []
        study, _, groups = _opened(harness)
        conditions = sorted({(row["mode"], row["attribute"]) for row in study.trials})
        return [
            self.task(observer, attribute, mode, self.name)
            for observer in (*groups, *harness.specs)
            for mode, attribute in conditions
            if mode != BY_TEXT or observer in groups or harness.reads_text(observer)
        ]

    def labels(self, task: Task, harness: Harness) -> Labels:
        """A baseline may ask for more than this run's study has."""
        if task not in self.tasks(harness):
            raise NotMeasurable("--study and --answers do not give this test. Give the baseline's.")
        study, images, groups = _opened(harness)
        harness.stimuli.images(self.name, lambda: images)
        return harness.stimuli.subset(
            (self.name, task.attribute, task.mode),
            lambda: StudyLabels(study, images, groups, task.attribute, task.mode),
        )

    def trials(self, case: Case, labels: Labels) -> Trials:
        assert isinstance(labels, StudyLabels)
        return labels.trials()

    def scorer(self, case: Case, trials: Trials, harness: Harness) -> Scorer:
        assert isinstance(trials.labels, StudyLabels)
        if case.model in trials.labels.groups:
            return Group(trials.labels.groups[case.model])
        return super().scorer(case, trials, harness)

    def metric(self, task: Task) -> BesidePeople:
        return BesidePeople(task.model)

    def place(self, task: Task) -> Place:
        if task.mode == LADDER:
            title = "Thresholds beside people's"
            return Place(f"{self.name}-{LADDER}", title, task.attribute, self.description)
        return super().place(task)

    def charts(self, exhibit: Exhibit, results: Results) -> Iterator[Chart]:
        if exhibit.results[0].task.mode == LADDER:
            yield from thresholds.EXPERIMENT.charts(exhibit, results)
        else:
            yield from super().charts(exhibit, results)
        for number, group in enumerate(_groups_in(exhibit.measured), start=1):
            title = f"Error consistency with {group}"
            place = replace(
                exhibit.place, label=f"{exhibit.place.label}-kappa{number}", title=title
            )
            panels = {
                name: rows
                for name, panel in exhibit.panels.items()
                if (rows := _kappas(panel, group))
            }
            caption = f"{title}, with intervals over participants. The ceiling is that among them."
            yield replace(bar_chart(replace(exhibit, place=place, panels=panels)), caption=caption)

    def findings(self, results: Results) -> Iterator[str]:
        measured = [result for result in results.measured if result.task.experiment == self.name]
        panels: dict[str, list[TaskResult]] = {}
        for result in measured:
            panels.setdefault(task_title(result.task), []).append(result)
        for group in _groups_in(measured):
            for title, panel in panels.items():
                known = [
                    f"{row.name} {row.pooled.value:z.2f}"
                    for row in _kappas(panel, group)
                    if row.pooled and row.pooled.value is not None
                ]
                if known:
                    yield f"Error consistency with {group}, on {title}: {', '.join(known)}."

    def remarks(self, results: Results) -> Iterator[str]:
        sizes: dict[str, int] = {}
        faultless = set()
        for result in results.measured:
            if result.task.experiment == self.name and (pooled := result.pooled):
                accuracy = pooled.parts.get("accuracy", pooled)
                if isinstance(count := accuracy.details.get("participants"), int):
                    sizes[result.name] = max(count, sizes.get(result.name, 0))
                elif accuracy.value == 100 and _groups_in([result]):
                    faultless.add(result.name)
        for name, count in sizes.items():
            yield (
                f"{name} is a group of {counted(count, 'participant')}. Its intervals are over "
                "participants, and a model's over classes."
            )
        if faultless:
            yield (
                "In a test where a model makes no error, its error consistency cannot be other "
                f"than 0. This concerns {', '.join(sorted(faultless))}."
            )


def _opened(harness: Harness) -> tuple[Study, ImageSet, dict[str, Uniform]]:
    def read() -> tuple[Study, ImageSet, dict[str, Uniform]]:
        study, images = read_study(Path(harness.options.study).expanduser())
        return study, images, read_groups(harness.options.answers, study, harness.specs)

    return harness.once("study", read)


def _groups_in(results: list[TaskResult]) -> list[str]:
    before, after = CEILING.split("{}")
    names = {name for result in results if result.pooled for name in result.pooled.parts}
    return sorted(name[len(before) : -len(after)] for name in names if name.startswith(before))


def _kappas(panel: list[TaskResult], group: str) -> list[TaskResult]:
    """Each model's error consistency with the group, and last the ceiling, as results."""
    rows, ceiling = [], []
    for result in panel:
        parts = result.pooled.parts if result.pooled else {}
        if part := parts.get(WITH.format(group)):
            rows.append(replace(result, pooled=pool([part])))
        if part := parts.get(CEILING.format(group)):
            task, name = replace(result.task, model="the ceiling"), "the ceiling"
            ceiling = [
                replace(
                    result,
                    task=task,
                    name=name,
                    color=GRAY,
                    custom_weights=False,
                    pooled=pool([part]),
                )
            ]
    return rows + ceiling
