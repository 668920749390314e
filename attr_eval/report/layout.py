"""Ask each experiment of a run where its results go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from attr_eval.core.case import Case
from attr_eval.core.labels import Labels
from attr_eval.core.run import Run
from attr_eval.core.trials import Trials
from attr_eval.experiments import NAMES, builtin
from attr_eval.measuring.experiment import Experiment
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import in_order
from attr_eval.results.tasks import Results


@dataclass
class Stored(Experiment):
    """A user's own experiment, of which a run keeps only the words."""

    name: str
    title: str = ""
    description: str = ""

    def trials(self, case: Case, labels: Labels) -> Trials:
        raise TypeError("A stored experiment can be reported, but not run.")


def experiments_of(run: Run) -> dict[str, Experiment]:
    names = in_order((row.case.experiment for row in run.cases), NAMES)
    return {
        name: builtin(name)
        if name in NAMES
        else Stored(name, **dict(run.experiments.get(name, ())))
        for name in names
    }


def exhibits_of(results: Results) -> list[Exhibit]:
    """By experiment and label. Panels keep the run's order."""
    experiments = experiments_of(results.run)
    exhibits: dict[tuple[str, str, str], Exhibit] = {}
    for task, result in results.tasks.items():
        place = experiments[task.experiment].place(task)
        key = task.experiment, place.label, task.protocol
        exhibit = exhibits.setdefault(key, Exhibit(task.experiment, place, task.protocol, {}))
        exhibit.panels.setdefault(place.panel, []).append(result)
    order = list(experiments)
    return sorted(
        exhibits.values(),
        key=lambda it: (order.index(it.experiment), it.place.label, it.protocol != "released"),
    )


def headline_exhibits(exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """Those that sum a model up: each test of an attribute, under its first protocol alone."""
    first = {(it.experiment, it.place.label): it for it in reversed(exhibits) if it.measured}
    shown = [it for it in exhibits if first.get((it.experiment, it.place.label)) is it]
    shown = [it for it in shown if it.place.in_terminal]
    return [it for it in shown if it.place.drawn and not _tests_classes(it)] or shown


def attributes_first(exhibits: Iterable[Exhibit]) -> list[Exhibit]:
    return sorted(exhibits, key=_tests_classes)


def _tests_classes(exhibit: Exhibit) -> bool:
    """The attributes are the question; the class tests only check that a model works."""
    return all(result.task.attribute == "class" for result in exhibit.results)
