"""Where is the attribute gained or lost? The prototype test and the probe, on every layer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from attr_eval.core.case import BY_PROTOTYPE, OUTPUT, Case, Task
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement
from attr_eval.core.metrics import Metric
from attr_eval.core.scorers import Scorer
from attr_eval.core.statistics import margin
from attr_eval.core.trials import Trials
from attr_eval.experiments import probe
from attr_eval.experiments.paper.released import attribute_trials
from attr_eval.experiments.paper.split import PARTS, SplitAccuracy
from attr_eval.experiments.probe import BY_PROBE
from attr_eval.figures.charts import Chart
from attr_eval.figures.curves import Point
from attr_eval.figures.depth import Curve, Depths, figure_of
from attr_eval.measuring.experiment import Experiment, Needs
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.tasks import Results, TaskResult

TESTS = {BY_PROTOTYPE: "prototype test", **{part: part for part in PARTS}, BY_PROBE: "probe"}
SLIGHT_FALL = 2  # In points. A finding does not mention a smaller one.


class Layers(Experiment):
    name = "layers"
    title = "Accuracy by depth"
    description = (
        "Where in the network is the attribute gained or lost? Each stage or block is averaged "
        "over space, and then given the prototype test and the linear probe."
    )
    seeds = (0,)  # All layers get the same trials, and classes differ far more than seeds do.

    def tasks(self, harness: Harness) -> Iterable[Task]:
        return [
            self.task(model, attribute, mode)
            for model in harness.specs
            for mode in (BY_PROTOTYPE, BY_PROBE)
            for attribute in harness.stimuli.attributes
        ]

    def layers(self, case: Case, harness: Harness) -> Sequence[str]:
        self.trials(case, self.labels(case.task, harness))  # Too few classes: say so just once.
        return [*harness.embedder(case.model).layers(), OUTPUT]

    def trials(self, case: Case, labels: Labels) -> Trials:
        if case.mode == BY_PROBE:
            return probe.EXPERIMENT.trials(case, labels)
        return attribute_trials(labels, case.attribute, by_text=False, seed=case.seed)

    def needs(self, task: Task, harness: Harness) -> Iterable[Needs]:
        return [Needs(self.labels(task, harness), layers=True)]

    def scorer(self, case: Case, trials: Trials, harness: Harness) -> Scorer:
        if case.mode == BY_PROBE:
            return probe.EXPERIMENT.scorer(case, trials, harness)
        return harness.scorer(case, trials)

    def metric(self, task: Task) -> Metric:
        return probe.EXPERIMENT.metric(task) if task.mode == BY_PROBE else SplitAccuracy()

    def place(self, task: Task) -> Place:
        panel = f"{task.attribute}, {TESTS[task.mode]}" + (task.layer and f", {task.layer}")
        return Place(self.name, self.title, panel, self.description, in_terminal=False)

    def charts(self, exhibit: Exhibit, results: Results) -> Iterable[Chart]:
        curves = [
            Curve(TESTS[test], task.attribute, layers[0].name, layers[0].color, points)
            for task, layers in self._by_depth(results).items()
            for test in (task.mode, *PARTS)
            if (points := _points(layers, test))
        ]
        caption = (
            "Accuracy against depth, with a line for each model. A model's layers are spaced "
            "evenly, from its first stage or block to its output."
        )
        curves.sort(key=lambda curve: list(TESTS.values()).index(curve.test))
        return [Chart(exhibit.stem, caption, figure_of, Depths(self.title, curves))]

    def findings(self, results: Results) -> Iterator[str]:
        """A sentence for each model and attribute."""
        courses: dict[str, list[str]] = {}
        for task, layers in self._by_depth(results).items():
            subject = f"{layers[0].name}, {task.attribute} by depth"
            courses.setdefault(subject, []).append(f"{TESTS[task.mode]} {_course(layers)}")
        return (f"{subject}: {'; '.join(told)}." for subject, told in courses.items())

    def _by_depth(self, results: Results) -> dict[Task, list[TaskResult]]:
        """Each test's layers from shallow to deep, which is the order that the run has."""
        tests: dict[Task, list[TaskResult]] = {}
        for task, result in results.tasks.items():
            if task.experiment == self.name and task.layer:
                tests.setdefault(replace(task, layer=""), []).append(result)
        return {task: layers for task, layers in tests.items() if any(it.pooled for it in layers)}


def _points(layers: Sequence[TaskResult], test: str) -> list[Point]:
    return [
        Point.of(at / max(len(layers) - 1, 1), measured)
        for at, layer in enumerate(layers)
        if layer.pooled
        if (measured := layer.pooled.parts.get(test) if test in PARTS else layer.pooled)
    ]


def _course(layers: Sequence[TaskResult]) -> str:
    """The two ends, the peak if it stands out from both, and the largest clear fall."""
    measured = {layer.task.layer: layer.pooled for layer in layers if layer.pooled}
    first, last = next(iter(measured)), next(reversed(measured))
    peak = max(measured, key=lambda name: measured[name].value or 0)
    stands_out = all(_clear_fall(measured[peak], measured[end]) for end in (first, last))
    named = dict.fromkeys([first, peak, last] if stands_out else [first, last])
    told = [f"{measured[name].value:.0f} at {name}" for name in named]
    falls = {name: _clear_fall(measured[name], measured[to]) for name, to in pairwise(measured)}
    if any(falls.values()):
        after = max(falls, key=falls.__getitem__)
        told.append(f"falling most after {after} (by {falls[after]:.0f})")
    return ", ".join(told)


def _clear_fall(before: Measurement, after: Measurement) -> float:
    """In points; 0 if it is slight, or if its paired 95% interval includes none at all."""
    falls = [value - after.per_class[name] for name, value in before.per_class.items()]
    mean, spread = fmean(falls), margin(falls)
    return mean if spread is not None and mean > max(spread, SLIGHT_FALL) else 0


EXPERIMENT = Layers()
