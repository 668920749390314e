"""The paper's published numbers, and the ranges that cases are held to."""

import csv
from dataclasses import dataclass, replace
from functools import cache

from attr_eval.bundled import bundled
from attr_eval.core.case import Task
from attr_eval.core.rows import Expectation

PAPER_CHANCE = 25.0  # The paper prints this for every test.


@dataclass(frozen=True, kw_only=True)
class Published:
    source: str  # "Figure 3" to "Figure 6", or "Table 1".
    percent: float | None
    same_images: tuple[float, float]
    other_images: tuple[float, float] | None
    note: str


@cache
def published() -> dict[Task, Published]:
    """Every number of the paper, under the `released` task that measures it."""
    with (bundled("fixtures") / "paper_figures.csv").open(encoding="utf-8", newline="") as file:
        return {_task(row): _published(row) for row in csv.DictReader(file)}


def expectation(task: Task, origin: str) -> Expectation | None:
    """The range for a task on the standard images of `origin`, if the paper gives it one."""
    # Naming a color comes out alike under both protocols; nothing else does.
    if (task.attribute, task.mode) == ("color", "textvision"):
        task = replace(task, protocol="released")
    figure = published().get(task)
    if figure is None:
        return None
    bounds = figure.same_images if origin in {"paper", "konkle"} else figure.other_images
    if bounds is None:
        return None
    return Expectation(source=figure.source, paper=figure.percent, low=bounds[0], high=bounds[1])


def _task(row: dict[str, str]) -> Task:
    return Task(
        row["model"],
        row["attribute"],
        "prototype" if row["mode"] == "prototype" else "textvision",
        images="photos" if row["images"] == "photos" else "synthetic",
        adjective=row["adjective"],
    )


def _published(row: dict[str, str]) -> Published:
    other = (float(row["low_other"]), float(row["high_other"])) if row["low_other"] else None
    return Published(
        source=row["source"],
        percent=float(row["percent"]) if row["percent"] else None,
        same_images=(float(row["low_same"]), float(row["high_same"])),
        other_images=other,
        note=row["note"],
    )
