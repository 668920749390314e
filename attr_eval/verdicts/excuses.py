"""What a miss of the paper's range counts as. None of the three excuses counts as agreement."""

import statistics
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from attr_eval.bundled import bundled
from attr_eval.results.case import Task
from attr_eval.results.files import read_run
from attr_eval.results.measurement import Measurement
from attr_eval.results.pooled import mean_by_key, measurements_by_task
from attr_eval.results.rows import Outcome, Verdict
from attr_eval.results.run import ImagesRecord
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, CLASSES

MAX_DRIFT = 3.0
DEPEND_ON_THE_IMAGES = {"Figure 5", "Table 1"}
OUTCOMES: dict[Verdict, Outcome] = {
    "agrees": "passed",
    "no range": "passed",
    "deviates": "failed",
    "invalid": "failed",
    "error": "failed",
    "inconclusive": "xfailed",
    "known deviation": "xfailed",
    "unconfirmed": "xfailed",
    "not measured": "skipped",
    "not run": "not run",
}

BySeed = Mapping[int, Measurement]


@dataclass(frozen=True, kw_only=True)
class Miss:
    id: str  # A task's or a claim's, as the known deviations list it.
    source: str  # The paper's figure or table.
    measured: Mapping[Task, BySeed]  # What it rests on.
    images: Mapping[str, ImagesRecord]
    within_reach: bool  # Whether the 95% interval allows agreement.


def excuse(miss: Miss) -> tuple[Verdict, str]:
    """The verdict on a miss, and a sentence to add to its description."""
    origins = {miss.images[task.images].origin for task in miss.measured}
    if origins - {"konkle"} == {"builtin"} and miss.id in known_deviations():
        drift = max((_drift(task, seeds) for task, seeds in miss.measured.items()), key=abs)
        if abs(drift) <= MAX_DRIFT:
            return "known deviation", known_deviations()[miss.id]
        return "deviates", f"This known deviation moved {drift:+.1f} points from the reference run."
    partial = any(_is_partial(task, miss.images[task.images]) for task in miss.measured)
    if miss.within_reach and partial:
        return "inconclusive", "Only some classes were run, and the 95% interval allows agreement."
    unseen = {task.model for task in miss.measured} - {task.model for task in reference()}
    if unseen and miss.source in DEPEND_ON_THE_IMAGES and "paper" not in origins:
        return "unconfirmed", (
            "This number depends on the images, and the reference run lacks "
            f"{' and '.join(sorted(unseen))}. Check it with --stimuli paper."
        )
    return "deviates", ""


def outcome_of(verdict: Verdict, paper_binds: bool = True) -> Outcome:
    """Against a baseline the paper does not bind: a deviation is shown, but fails nothing."""
    return "xfailed" if verdict == "deviates" and not paper_binds else OUTCOMES[verdict]


@cache
def known_deviations() -> dict[str, str]:
    listed = tomllib.loads((bundled("fixtures") / "known_deviations.toml").read_text("utf-8"))
    return {
        name: " ".join(entry["reason"].split())
        for entry in listed.get("deviation", [])
        for name in entry["ids"]
    }


@cache
def reference() -> dict[Task, dict[int, Measurement]]:
    return measurements_by_task(read_run(bundled("fixtures") / "reference_run.json").cases)


def _drift(task: Task, seeds: BySeed) -> float:
    """How far the accuracy lies from the reference run's, on the same classes and seeds."""
    known = reference().get(task, {})
    before = mean_by_key(known[seed].per_class for seed in seeds if seed in known)
    now = mean_by_key(each.per_class for each in seeds.values())
    moves = [now[name] - before[name] for name in now if name in before]
    return statistics.fmean(moves) if moves else float("inf")


def _is_partial(task: Task, images: ImagesRecord) -> bool:
    whole = set(CLASS_TEST_CLASSES if task.attribute == "class" else CLASSES)
    if images.origin == "paper":
        whole.discard("ball")  # The authors' label file has no usable row of it.
    return not whole <= images.classes.keys()
