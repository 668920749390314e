"""What a miss of the paper's range counts as. None of these verdicts counts as agreement."""

import statistics
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from attr_eval.bundled import bundled
from attr_eval.core.case import Task
from attr_eval.core.pooled import BySeed, measurements_by_task, pool
from attr_eval.core.rows import Verdict
from attr_eval.core.run import Run
from attr_eval.experiments.paper.ranges import published
from attr_eval.results.files import read_run
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, CLASSES

MAX_DRIFT = 3.0  # From the reference run.
MAX_UNCONFIRMED = 25.0  # From the paper.
DEPEND_ON_THE_IMAGES = {"Figure 5", "Table 1"}


@dataclass(frozen=True, kw_only=True)
class Miss:
    id: str  # A task's or a claim's, as the known deviations list it.
    source: str  # The paper's figure or table.
    measured: Mapping[Task, BySeed]  # What it rests on.
    origins: Mapping[str, str]  # Of each kind of images.
    weights: Mapping[str, str]  # Each model's digest.
    within_reach: bool  # Whether the 95% interval allows agreement.


def judge_miss(miss: Miss) -> tuple[Verdict, str]:
    """The verdict, and a sentence to add to the description of the miss."""
    origins = {miss.origins[task.images] for task in miss.measured}
    models, known = {task.model for task in miss.measured}, reference().models
    partial = any(_is_partial(task, miss) for task in miss.measured)
    on_default_images = bool(origins) and origins <= {"builtin", "konkle"}
    listed = on_default_images and miss.id in known_deviations()
    stock = all(m in known and known[m].fingerprint["weights"] == miss.weights[m] for m in models)

    if listed or (partial and stock and on_default_images):
        drift = max((_drift(task, miss) for task in miss.measured), key=abs)
        if abs(drift) > MAX_DRIFT:
            return (
                "deviates",
                f"It lies {drift:+.1f} points from the reference run on these classes.",
            )
        if listed:
            return "known deviation", known_deviations()[miss.id]
        return (
            "inconclusive",
            "Only some classes were run, and the reference run misses on them too.",
        )
    if partial and miss.within_reach:
        return "inconclusive", "Only some classes were run, and the 95% interval allows agreement."
    near = all(_from_paper(task, seeds) <= MAX_UNCONFIRMED for task, seeds in miss.measured.items())
    unseen = sorted(models - known.keys())
    if unseen and near and miss.source in DEPEND_ON_THE_IMAGES and "paper" not in origins:
        return "unconfirmed", (
            "This number depends on the images, and the reference run lacks "
            f"{' and '.join(unseen)}. Check it with --stimuli paper."
        )
    return "deviates", ""


@cache
def known_deviations() -> dict[str, str]:
    listed = tomllib.loads((bundled("fixtures") / "known_deviations.toml").read_text("utf-8"))
    return {
        name: " ".join(entry["reason"].split())
        for entry in listed.get("deviation", [])
        for name in entry["ids"]
    }


@cache
def reference() -> Run:
    return read_run(bundled("fixtures") / "reference_run.json")


def _drift(task: Task, miss: Miss) -> float:
    """How far the accuracy lies from the reference run's, on the same classes and seeds."""
    if task.attribute == "class" and _is_partial(task, miss):
        return 0  # Its distractors were other classes there. The control has checked the weights.
    known, seeds = measurements_by_task(reference().cases).get(task), miss.measured[task]
    if not known:
        return float("inf")
    before, now = pool([known[seed] for seed in seeds]).per_class, pool([*seeds.values()]).per_class
    return statistics.fmean(now[name] - before[name] for name in now)


def _from_paper(task: Task, seeds: BySeed) -> float:
    figure, accuracy = published().get(task), pool([*seeds.values()]).accuracy or 0
    return abs(accuracy - figure.percent) if figure and figure.percent is not None else 0


def _is_partial(task: Task, miss: Miss) -> bool:
    whole = set(CLASS_TEST_CLASSES if task.attribute == "class" else CLASSES)
    if miss.origins[task.images] == "paper":
        whole.discard("ball")  # The authors' label file has no usable row of it.
    return not all(whole <= each.per_class.keys() for each in miss.measured[task].values())
