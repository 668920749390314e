"""Did it get worse? Two runs draw the same trials, so classes can be compared in pairs."""

import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from attr_eval.core.case import Case, Task
from attr_eval.core.comparison import Change, Thresholds
from attr_eval.core.pooled import BySeed, Pooled, measurements_by_task, pool
from attr_eval.core.run import Run
from attr_eval.core.statistics import margin, p_of_drop, standard_error, t_quantile
from attr_eval.errors import OptionError, RunFileError, unknown
from attr_eval.options import BaselineOptions
from attr_eval.results.files import read_run, run_file
from attr_eval.storage.settings import problems

POWER = 0.9
MAX_MOVES_LISTED = 5


class Baseline:
    def __init__(
        self, run: Run, name: str, thresholds: Thresholds, old_names: Mapping[str, str]
    ) -> None:
        self.run = run
        self.name = name
        self.thresholds = thresholds
        self.old_names = old_names
        self.measured = measurements_by_task(run.cases)
        if not self.measured:
            raise RunFileError(f"The baseline {name} measured nothing. Choose a run that did.")

    @classmethod
    def read(cls, path: Path, options: BaselineOptions) -> Baseline:
        run, file = read_run(path), run_file(path)
        name = file.absolute().parent.name if file.name == "run.json" else file.name
        return cls(run, name, _thresholds(options), _old_names(options.baseline_models, run))

    def old_task(self, task: Task) -> Task:
        return replace(task, model=self.old_names.get(task.model, task.model))

    def seeds(self, task: Task) -> list[int]:
        return sorted(self.measured.get(self.old_task(task), {}))

    def cases_of(self, models: Collection[str]) -> list[Case]:
        """What the baseline measured, under this run's names, and for the models that it lacks."""
        lacking = sorted(
            {task.model for task in self.measured} - {*models, *self.old_names.values()}
        )
        return [
            replace(task, model=model).at(seed)
            for model in (*models, *lacking)
            for task, seeds in self.measured.items()
            if task.model == self.old_names.get(model, model)
            for seed in seeds
        ]

    def require_models(self, models: Collection[str]) -> None:
        """A misspelled name would leave its model uncompared, and the run green."""
        for name in self.old_names.keys() - set(models):
            raise OptionError(f"--baseline-model: {unknown('model', name, models)}")

    def require_shared(self, tasks: Iterable[Task]) -> None:
        known = {replace(task, layer="") for task in self.measured}
        if known.isdisjoint(replace(self.old_task(task), layer="") for task in tasks):
            models = ", ".join(sorted({task.model for task in self.measured}))
            raise RunFileError(
                f"The baseline {self.name} shares no case with this run (it measured {models}). "
                "Select cases that it has, or pair the models with --baseline-model NAME=OLD."
            )

    def change(self, task: Task, measured: BySeed, why_not: str = "") -> Change | None:
        """Compare on the seeds and classes that both have. None if the baseline lacks the task.

        `why_not` explains an empty `measured`.
        """
        old_task = self.old_task(task)
        if old_task not in self.measured:
            return None
        lost = Change(task=task, baseline_model=old_task.model, status="lost")
        seeds = [seed for seed in self.seeds(task) if seed in measured]
        if not seeds:
            missing = "The baseline has this test, and this run has no result."
            reason = f"{missing} {why_not.removeprefix(missing).strip()}".strip()
            return lost.model_copy(update={"reason": reason})
        old = pool([self.measured[old_task][seed] for seed in seeds])
        new = pool([measured[seed] for seed in seeds])
        if problem := why_incomparable(old, new):
            return lost.model_copy(update={"reason": problem})

        metric, moves = old.metric, class_moves(old, new)
        differences = list(moves.values())
        mean, spread = round(statistics.fmean(differences), 6), margin(differences)
        fell, rose = self._why_too_far(moves, "drop"), self._why_too_far(moves, "rise")
        worse, better = {
            "higher": (fell, rose),
            "lower": (rose, fell),
            "neither": (fell or rose, ""),
        }[metric.better]
        gain = mean if metric.better == "higher" else -mean
        is_gain = better and spread is not None and gain > spread
        return Change(
            task=task,
            baseline_model=old_task.model,
            status="regressed" if worse else "gained" if is_gain else "unchanged",
            reason=f"Worse than the baseline: {worse}." if worse else "",
            metric=metric,
            classes=len(moves),
            old=_value_over(moves, old),
            new=_value_over(moves, new),
            difference=mean,
            margin=spread,
            p_value=p_of_drop(differences),
            could_miss=self._could_miss(differences),
            moved_classes=_largest(moves),
            moved_values={} if task.attribute == "class" else _value_moves(old, new),
        )

    @property
    def _level(self) -> float:
        """Shared among all the baseline's tasks, however few of them this run selects."""
        return self.thresholds.alpha / len(self.measured)

    def _why_too_far(self, moves: Mapping[str, float], way: Literal["drop", "rise"]) -> str:
        limits = self.thresholds
        drops = {name: move if way == "rise" else -move for name, move in moves.items()}
        mean, p = (
            round(statistics.fmean(drops.values()), 6),
            p_of_drop([-it for it in drops.values()]),
        )
        worst = max(drops, key=drops.__getitem__)
        if mean > limits.mean_drop:
            return f"a {way} of {mean:.1f} points, over the limit of {limits.mean_drop:g}"
        if mean > limits.tolerance and p is not None and p < self._level:
            return f"a {way} of {mean:.1f} points (p = {p:.1g}, under {self._level:.1g})"
        if drops[worst] > limits.class_drop:
            verb = "lost" if way == "drop" else "rose"
            return (
                f"{worst} {verb} {drops[worst]:.1f} points, over the limit of {limits.class_drop:g}"
            )
        return ""

    def _could_miss(self, differences: Sequence[float]) -> float:
        limits, count = self.thresholds, len(differences)
        if count < 2:
            return min(limits.mean_drop, limits.class_drop)
        error = standard_error(differences)
        fails_at = max(limits.tolerance, t_quantile(1 - self._level, count) * error)
        return min(fails_at, limits.mean_drop) + t_quantile(POWER, count) * error


def class_moves(old: Pooled, new: Pooled) -> dict[str, float]:
    """New less old, in the metric's points, for each class that both have."""
    points = old.metric.points
    return {
        name: round(points(new.per_class[name]) - points(before), 6)
        for name, before in old.per_class.items()
        if name in new.per_class
    }


def why_incomparable(old: Pooled, new: Pooled) -> str:
    if old.metric != new.metric:
        return (
            f"The baseline measures this test as another metric ({old.metric.name}). Make it again."
        )
    if old.per_class.keys().isdisjoint(new.per_class):
        return "The baseline has this test on other classes only. Run some of its classes."
    if old.metric.joint and old.per_class.keys() != new.per_class.keys():
        return "This test depends on all its classes together. Run just those of the baseline."
    return ""


def _value_over(classes: Collection[str], pooled: Pooled) -> float | None:
    if len(classes) == len(pooled.per_class):
        return pooled.value  # The very number of the tables, so that both round alike.
    mean = statistics.geometric_mean if pooled.metric.logarithmic else statistics.fmean
    return mean([pooled.per_class[name] for name in classes])


def _value_moves(old: Pooled, new: Pooled) -> dict[str, float]:
    if old.per_class.keys() != new.per_class.keys():  # These are means over a run's own classes.
        return {}
    moves = {}
    for value in old.per_value.keys() & new.per_value.keys():
        before, after = old.per_value[value].accuracy, new.per_value[value].accuracy
        if before is not None and after is not None:
            moves[value] = round(after - before, 6)
    return _largest(moves)


def _largest(moves: Mapping[str, float]) -> dict[str, float]:
    ranked = sorted(moves.items(), key=lambda item: (-abs(item[1]), item[0]))
    return {name: move for name, move in ranked[:MAX_MOVES_LISTED] if move}


def _thresholds(options: BaselineOptions) -> Thresholds:
    given = {name: text for name in Thresholds.model_fields if (text := getattr(options, name))}
    try:
        return Thresholds.model_validate(given)
    except ValidationError as error:
        name, _, problem = problems(error)[0].partition(": ")
        raise OptionError(
            f"Cannot use --{name.replace('_', '-')} {given[name]}. {problem}."
        ) from error


def _old_names(pairs: Sequence[str], run: Run) -> dict[str, str]:
    names = {}
    for pair in pairs:
        new, equals, old = pair.partition("=")
        if not (new and equals):
            raise OptionError(f"Cannot use --baseline-model {pair!r}. Write NAME=OLD.")
        if old not in run.models:
            raise OptionError(unknown("baseline model", old, run.models))
        names[new] = old
    return names
