"""Gather the plan and the reports of all processes into one run."""

from collections.abc import Mapping

from attr_eval.anonymity import without_folders
from attr_eval.core.measurement import Record
from attr_eval.core.rows import AuditResult, CaseResult, ClaimResult, Outcome, Row, deciding
from attr_eval.core.run import (
    ExperimentRecord,
    ImagesRecord,
    ModelRecord,
    Run,
    Selection,
    VocabularyRecord,
)
from attr_eval.errors import InvalidMeasurement
from attr_eval.regression.baseline import Baseline
from attr_eval.regression.comparison import compare_runs


class Plan(Record):
    rows: dict[str, Row] = {}  # A row that is not yet run for each selected test, by its name.
    experiments: dict[str, ExperimentRecord] = {}
    selection: Selection | None = None


class Report(Record):
    """One test's rows, and the inputs that its process has seen."""

    rows: list[Row]
    other_seeds: list[CaseResult] = []
    models: dict[str, ModelRecord] = {}
    images: dict[str, ImagesRecord] = {}
    vocabulary: VocabularyRecord | None = None


class RunBuilder:
    def __init__(self, plan: Plan | None = None) -> None:
        self.plan = plan or Plan()
        self.reports: dict[str, list[Report]] = {}
        self.endings: dict[str, tuple[Outcome, str]] = {}  # What pytest made of each test.

    def add(self, test: str, report: Report) -> None:
        self.reports.setdefault(test, []).append(report)

    def build(self, start: Run, baseline: Baseline | None = None) -> Run:
        """`start` has what is known before any test runs."""
        rows: dict[str, Row] = {}
        for test in {**self.plan.rows, **self.reports}:
            for row in self._rows_of(test):
                if row.id not in rows or rows[row.id].outcome != "failed":
                    rows[row.id] = _anonymous(row)
        reports = [report for test in self.reports for report in self.reports[test]]
        cases = {row.case: row for row in rows.values() if isinstance(row, CaseResult)}
        other_seeds = {
            row.case: _anonymous(row)
            for report in reports
            for row in report.other_seeds
            if row.case not in cases or cases[row.case].outcome == "not run"
        }
        run = start.model_copy(
            update={
                "experiments": self.plan.experiments,
                "selections": [self.plan.selection] if self.plan.selection else [],
                "cases": list(cases.values()),
                "other_seeds": [other_seeds[case] for case in sorted(other_seeds)],
                "claims": [row for row in rows.values() if isinstance(row, ClaimResult)],
                "audit": [row for row in rows.values() if isinstance(row, AuditResult)],
                "models": _agreed([report.models for report in reports]),
                "images": _agreed([report.images for report in reports]),
                "vocabulary": next((it.vocabulary for it in reports if it.vocabulary), None),
            }
        )
        return run.model_copy(update={"comparison": baseline and compare_runs(baseline, run)})

    def _rows_of(self, test: str) -> list[Row]:
        """pytest has the last word: a test can fail or be skipped apart from its verdict."""
        rows = [row for report in self.reports.get(test, []) for row in report.rows]
        rows = rows or [self.plan.rows[test]]
        outcome, message = self.endings.get(test, (deciding(rows).outcome, ""))
        if outcome == deciding(rows).outcome:
            return rows
        update = {"outcome": outcome} | ({"reason": message} if message else {})
        if rows[0].outcome == "not run" and not isinstance(rows[0], AuditResult):
            update["verdict"] = "error" if outcome == "failed" else "not measured"
        return [row.model_copy(update=update) for row in rows]


def _anonymous[Kind: (CaseResult, Row)](row: Kind) -> Kind:
    return row.model_copy(update={"reason": without_folders(row.reason)})


def _agreed[Input: (ModelRecord, ImagesRecord)](
    tables: list[Mapping[str, Input]],
) -> dict[str, Input]:
    """Each worker fingerprints for itself, so a file that is overwritten meanwhile shows here."""
    agreed: dict[str, Input] = {}
    for table in tables:
        for name, record in table.items():
            known = agreed.setdefault(name, record)
            if getattr(known, "fingerprint", known) != getattr(record, "fingerprint", record):
                raise InvalidMeasurement(
                    f"The workers saw different versions of {name!r}, so no run was written. Run "
                    "again, on a copy if the files are still being written."
                )
            if getattr(record, "runtime", None):  # Known only once images were embedded.
                agreed[name] = record
    return dict(sorted(agreed.items(), reverse=True))
