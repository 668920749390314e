"""Two causes of a low prototype score: the model does not see the attribute, or form outweighs it.

The probe is the query's other variant, so a distractor has either the query's form or the probe's.
"""

from dataclasses import replace

import numpy as np

from attr_eval.core.case import BY_PROTOTYPE, Task
from attr_eval.core.labels import ABSENT
from attr_eval.core.measurement import Measurement, Quantity
from attr_eval.core.metrics import Accuracy, class_means, mean_over_classes
from attr_eval.core.pooled import pool
from attr_eval.core.scorers import TIE_MARGIN
from attr_eval.core.trials import Floats, Prototypes, Trials
from attr_eval.figures.bars import bar_chart
from attr_eval.figures.charts import Chart
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.tasks import TaskResult

SEEING, WEIGHING = PARTS = ("seeing", "weighing")
EVEN = 50.0


def is_split(task: Task) -> bool:
    return (task.protocol, task.mode) == ("released", BY_PROTOTYPE) and task.attribute != "class"


class SplitAccuracy:
    """The accuracy, and as its parts the share of pairs won against each kind of distractor."""

    def measure(self, trials: Trials, scores: Floats) -> Measurement:
        lead = scores[:, :1] - scores[:, 1:]
        won = np.where(abs(lead) <= TIE_MARGIN, EVEN, 100.0 * (lead > 0))
        parts = {}
        for name, pairs in zip(PARTS, _pairs(trials), strict=True):
            if (counts := pairs.sum(axis=1)).any():
                shares = (won * pairs).sum(axis=1) / counts.clip(min=1)
                parts[name] = mean_over_classes(
                    class_means(trials, shares, counts.astype(np.float64)),
                    metric=Quantity(name=name),
                    chance=EVEN,
                    trials=int(counts.sum()),
                )
        return Accuracy().measure(trials, scores).model_copy(update={"parts": parts})


def _pairs(trials: Trials) -> tuple[np.ndarray, np.ndarray]:
    """Which distractors have the query's variant, and which have one of the probe's.

    Neither, in a trial whose probe has the query's variant too, or an image without a variant.
    """
    probes, names = trials.probes, trials.labels.values["variant"]
    assert isinstance(probes, Prototypes)
    variant = trials.labels.codes["variant"]
    set_of_member = np.arange(len(probes.sizes)).repeat(probes.sizes)
    held, copies = np.unique(
        set_of_member * len(names) + variant[probes.members], return_counts=True
    )
    start = probes.of_set[trials.probe, None] * len(names)
    keys = start + variant[trials.choices]  # The query's own is among `held`.
    is_clear = copies[np.searchsorted(held, keys[:, :1])] == 1
    if names[0] == "":
        is_clear &= ~np.isin(start, held)
    counted = is_clear & (trials.choices[:, 1:] != ABSENT)
    is_own = keys[:, 1:] == keys[:, :1]
    return counted & is_own, counted & ~is_own & np.isin(keys[:, 1:], held)


def split_charts(exhibit: Exhibit) -> list[Chart]:
    """The exhibit's bars again, once for each part."""
    panels = {
        f"{title}: {part}": shown
        for part in PARTS
        for title, panel in exhibit.panels.items()
        if (shown := [_part_of(it, part) for it in panel if it.pooled and part in it.pooled.parts])
    }
    if not panels:
        return []
    place = Place("seeing-weighing", "Seeing and weighing", "")
    caption = (
        "Seeing is the share of pairs won when target and distractor have the same form. Weighing "
        "is the share won when the distractor has the probe's form and the target does not."
    )
    return [replace(bar_chart(Exhibit(exhibit.experiment, place, "", panels)), caption=caption)]


def _part_of(result: TaskResult, part: str) -> TaskResult:
    """Without the paper's value, which is for the whole."""
    cases = [case.model_copy(update={"expected": None}) for case in result.cases]
    seeds = [it.parts[part] for case in cases if (it := case.measurement) and part in it.parts]
    return replace(result, cases=cases, pooled=pool(seeds))
