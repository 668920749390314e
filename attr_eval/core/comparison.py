"""How a run differs from its baseline. Differences are new minus old, in points."""

from typing import Literal

from pydantic import Field

from attr_eval.core.case import Task
from attr_eval.core.measurement import ACCURACY, Quantity, Record


class Thresholds(Record):
    tolerance: float = Field(default=1, ge=0)  # A smaller drop never fails the test.
    alpha: float = Field(default=0.05, gt=0, lt=1)  # Shared among all the baseline's tasks.
    mean_drop: float = Field(default=10, ge=0)  # A larger one fails without a test,
    class_drop: float = Field(default=30, ge=0)  # and so does a larger one in any class.


class Change(Record):
    """One task, with its seeds pooled. A `lost` one has no numbers: it could not be measured."""

    task: Task
    baseline_model: str
    status: Literal["unchanged", "gained", "regressed", "lost"]
    reason: str = ""
    metric: Quantity = ACCURACY
    classes: int = 0  # Those that both runs have.
    old: float | None = None
    new: float | None = None
    difference: float | None = None
    margin: float | None = None  # Half the 95% interval of the paired difference.
    p_value: float | None = None  # One-sided, for a value under the baseline's.
    could_miss: float | None = None  # An even drop up to this is missed over one time in ten.
    moved_classes: dict[str, float] = {}  # The largest moves first.
    moved_values: dict[str, float] = {}

    @property
    def fails(self) -> bool:
        return self.status in {"regressed", "lost"}


class Comparison(Record):
    baseline: str  # Its folder's name and the time of its run.
    thresholds: Thresholds
    baseline_tasks: int  # What `alpha` is divided by.
    causes: list[str]  # A sentence for each input that differs.
    notes: list[str]  # What was not compared, and why.
    changes: list[Change]

    @property
    def fails(self) -> bool:
        return any(change.fails for change in self.changes)
