"""A record for each thing that a run judges: a case, a claim, a check of the images."""

from collections.abc import Iterable
from typing import Literal

from attr_eval.core.case import Case
from attr_eval.core.measurement import Measurement, Record
from attr_eval.errors import AttrEvalError, InvalidMeasurement, NotMeasurable

Outcome = Literal["passed", "failed", "xfailed", "skipped", "not run"]
"""What pytest made of it."""

Verdict = Literal[
    "agrees",
    "calibrated",  # In the range because the images were fitted to it.
    "deviates",
    "inconclusive",
    "known deviation",
    "unconfirmed",
    "no range",  # Measured and valid, and the paper has nothing to hold it to.
    "invalid",
    "not measured",
    "error",
    "not run",
]
"""How it stands to the paper. A baseline changes the outcome, never the verdict."""


class Expectation(Record):
    source: str  # Such as "Figure 5".
    paper: float | None  # None where the paper gives no number.
    low: float
    high: float


class CaseResult(Record):
    case: Case
    outcome: Outcome = "not run"
    verdict: Verdict = "not run"
    reason: str = ""
    measurement: Measurement | None = None  # Only a valid one is kept.
    expected: Expectation | None = None

    @property
    def id(self) -> str:
        return self.case.id


class ClaimResult(Record):
    id: str  # Such as "claim4-clip-siglip".
    number: int
    statement: str  # Of the whole claim, which may have several parts.
    models: list[str]
    outcome: Outcome = "not run"
    verdict: Verdict = "not run"
    reason: str = ""
    evidence: list[str] = []  # A line for each condition, with its numbers.


class AuditResult(Record):
    id: str  # Such as "audit-duplicates".
    title: str
    outcome: Outcome = "not run"
    reason: str = ""
    fault_count: int = 0
    faults: list[str] = []  # The first few, each naming its images.


Row = CaseResult | ClaimResult | AuditResult

OUTCOMES: dict[Verdict, Outcome] = {
    "agrees": "passed",
    "calibrated": "passed",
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


def verdict_of_error(error: AttrEvalError) -> Verdict:
    if isinstance(error, NotMeasurable):
        return "not measured"
    return "invalid" if isinstance(error, InvalidMeasurement) else "error"


def deciding(rows: Iterable[Row]) -> Row:
    """Of one test's rows, such as one for each layer, the one whose outcome is the test's."""
    return min(
        rows, key=lambda row: ("failed", "xfailed", "passed", row.outcome).index(row.outcome)
    )


def merged[Kind: Row](old: list[Kind], new: list[Kind]) -> list[Kind]:
    """The rows of two runs. Where both have one, the first that was measured."""
    rows = {row.id: row for row in old}
    for row in new:
        is_open = row.id in rows and rows[row.id].outcome in {"skipped", "not run"}
        if row.id not in rows or (is_open and row.outcome != "not run"):
            rows[row.id] = row
    return list(rows.values())
