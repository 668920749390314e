"""When an object's shape and one of its attributes point to different candidates, which wins?"""

from collections.abc import Iterator

import numpy as np

from attr_eval.core.case import Case, Task
from attr_eval.core.draws import below, stream
from attr_eval.core.labels import Ints, Labels
from attr_eval.core.measurement import Quantity
from attr_eval.core.metrics import Accuracy
from attr_eval.core.trials import Trials, equal_weights_by_value
from attr_eval.measuring.experiment import Experiment
from attr_eval.results.exhibits import Place
from attr_eval.results.tasks import Results

DRAWS = 4  # For each probe.


class ShapeBias(Experiment):
    name = "shape-bias"
    title = "Shape bias"
    description = (
        "Which is more like an object: another of its class that differs in one attribute, or one "
        "of another class that shares all its attributes? Over 50%, shape wins."
    )

    def trials(self, case: Case, labels: Labels) -> Trials:
        """The target is the candidate with the probe's shape."""
        attribute, codes = case.attribute, labels.codes
        rows = labels.rows_with(attribute)
        classes, values, variants = codes["class"], codes[attribute], codes["variant"]
        held = labels.others(attribute)
        same_class, same_attributes = (
            _members(labels.combined(columns), rows)
            for columns in (held, [*(name for name in held if name != "class"), attribute])
        )
        drawn = []
        for code, name in enumerate(labels.values["class"]):
            rng = stream(case.seed, f"{self.name} {attribute}", name)
            for probe in rows[classes[rows] == code].tolist():
                shapes, others = same_class[probe], same_attributes[probe]
                # An image with no variant is taken for an object of its own.
                another = (variants[shapes] != variants[probe]) | (
                    not labels.images[probe].label("variant")
                )
                shapes = shapes[another & (values[shapes] != values[probe])]
                others = others[classes[others] != code]
                if len(shapes) and len(others):
                    picks = below(rng.random((DRAWS, 2)), np.array([len(shapes), len(others)]))
                    drawn += [(probe, shapes[i], others[j]) for i, j in picks.tolist()]
        table = np.array(drawn, dtype=np.intp).reshape(-1, 3)
        probes = table[:, 0]
        return Trials.among_images(
            labels,
            attribute,
            probes,
            table[:, 1:],
            weights=equal_weights_by_value(classes[probes], values[probes]),
            left_out={
                "images that lack one of the two candidates": len(rows) - len(table) // DRAWS
            },
        )

    def metric(self, task: Task) -> Accuracy:
        # Joint, since a class's distractors come from the other classes of the run.
        return Accuracy(Quantity(name="shape bias", better="neither", joint=True))

    def place(self, task: Task) -> Place:
        return Place(self.name, self.title, f"shape against {task.attribute}", self.description)

    def findings(self, results: Results) -> Iterator[str]:
        told: dict[str, dict[str, list[str]]] = {}
        for result in results.measured:
            if result.task.experiment == self.name and result.interval:
                low, high = (end or 0 for end in result.interval)
                leaning = LEANINGS[(low > 50) - (high < 50)]
                told.setdefault(result.name, {}).setdefault(leaning, []).append(
                    result.task.attribute
                )
        for name, leanings in told.items():
            parts = (leaning.format(" and ".join(each)) for leaning, each in leanings.items())
            yield f"{name} {'; '.join(parts)}."


LEANINGS = {
    1: "follows shape over {}",
    0: "shows no clear preference between shape and {}",
    -1: "follows {} over shape",
}


def _members(groups: Ints, rows: Ints) -> dict[int, Ints]:
    """For each of the rows, all those in its group."""
    ordered = rows[np.argsort(groups[rows], kind="stable")]
    runs = np.split(ordered, np.flatnonzero(np.diff(groups[ordered])) + 1)
    return {row: members for members in runs for row in members.tolist()}


EXPERIMENT = ShapeBias()
