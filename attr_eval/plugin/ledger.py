"""Gather the reports of all processes into one run."""

from collections.abc import Iterable, Mapping

import pytest

from attr_eval.anonymity import without_folders
from attr_eval.errors import InvalidMeasurement
from attr_eval.plugin.messages import PROPERTY, Report
from attr_eval.results.rows import AuditResult, CaseResult, ClaimResult, Outcome, Row
from attr_eval.results.run import Run
from attr_eval.verdicts.comparison import explain
from attr_eval.verdicts.regression import Baseline


class Ledger:
    def __init__(self) -> None:
        self._reports: dict[str, list[Report]] = {}
        self._endings: dict[str, tuple[Outcome, str]] = {}

    def add(self, report: pytest.TestReport) -> None:
        if report.when == "call":  # The teardown's report would repeat them.
            self._reports[report.nodeid] = [
                Report.model_validate_json(str(text))
                for name, text in report.user_properties
                if name == PROPERTY
            ]
        # A test that is skipped in a fixture, or lost with its worker, has no call.
        if report.when == "call" or not report.passed:
            outcome: Outcome = report.outcome
            if report.skipped and hasattr(report, "wasxfail"):
                outcome = "xfailed"
            self._endings[report.nodeid] = (outcome, _message(report))

    def is_empty(self) -> bool:
        return not any(self._reports.values())

    def run(self, start: Run, planned: Mapping[str, Row], baseline: Baseline | None) -> Run:
        rows: dict[str, Row] = {}
        for node in {**planned, **self._reports}:
            reported = [report.row for report in self._reports.get(node, [])]
            for row in reported or ([planned[node]] if node in planned else []):
                if row.id not in rows or rows[row.id].outcome != "failed":
                    rows[row.id] = self._as_it_ended(row, node)

        def of_kind[Kind: (CaseResult, ClaimResult, AuditResult)](kind: type[Kind]) -> list[Kind]:
            return [row for row in rows.values() if isinstance(row, kind)]

        reports = [report for node in sorted(self._reports) for report in self._reports[node]]
        run = start.model_copy(
            update={
                "cases": of_kind(CaseResult),
                "claims": of_kind(ClaimResult),
                "audit": of_kind(AuditResult),
                "models": _agreed(report.models for report in reports),
                "images": _agreed(report.images for report in reports),
                "vocabulary": next((it.vocabulary for it in reports if it.vocabulary), None),
            }
        )
        if baseline is None:
            return run
        changes = {report.change.task: report.change for report in reports if report.change}
        for row in run.cases:
            if lost := baseline.change(row.case.task, {}, row.reason or "The run was cut short."):
                changes.setdefault(lost.task, lost)  # Unless one of its seeds compared it.
        return run.model_copy(update={"comparison": explain(baseline, run, list(changes.values()))})

    def _as_it_ended(self, row: Row, node: str) -> Row:
        """pytest has the last word: a test can fail or be skipped apart from its verdict."""
        outcome, message = self._endings.get(node, (row.outcome, ""))
        update = {"outcome": outcome, "reason": row.reason}
        if outcome != row.outcome:
            update["reason"] = message or row.reason
            if row.outcome == "not run" and not isinstance(row, AuditResult):
                update["verdict"] = "error" if outcome == "failed" else "not measured"
        update["reason"] = without_folders(update["reason"])
        return row.model_copy(update=update)


def _agreed[Input](tables: Iterable[Mapping[str, Input]]) -> dict[str, Input]:
    """Each worker fingerprints for itself, so a file that is overwritten meanwhile shows here."""
    agreed: dict[str, Input] = {}
    for table in tables:
        for name, record in table.items():
            if agreed.setdefault(name, record) != record:
                raise InvalidMeasurement(
                    f"The workers saw different versions of {name!r}, so no run was written. Run "
                    "again, on a copy if the files are still being written."
                )
    return agreed


def _message(report: pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    if crash := getattr(report.longrepr, "reprcrash", None):
        return str(crash.message)
    return report.longreprtext
