"""One process's share of a run. Each part is built when a test first needs it."""

import gc
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import pytest

from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, StorageError
from attr_eval.measuring.harness import Harness
from attr_eval.measuring.material import Material
from attr_eval.models.catalog import choose_models
from attr_eval.options import RunOptions
from attr_eval.plugin.messages import AuditCheck, Report, Subject
from attr_eval.plugin.relay import ProgressWriter
from attr_eval.report.thumbnails import write_thumbnails
from attr_eval.results.case import Case
from attr_eval.results.files import THUMBNAILS
from attr_eval.results.rows import AuditResult, CaseResult, Row
from attr_eval.stimuli.audit import Finding, audit
from attr_eval.storage.cache import locked
from attr_eval.verdicts.audit_verdict import judge_audit, pending_audit
from attr_eval.verdicts.claim_verdict import pending
from attr_eval.verdicts.claims import Claim
from attr_eval.verdicts.judge import Judge
from attr_eval.verdicts.regression import Baseline


class Station:
    def __init__(self, options: RunOptions, scratch: Path, worker: int) -> None:
        self.options = options
        self.scratch = scratch
        self.allure_folder = scratch / "allure"
        self.progress_folder = scratch / "progress"
        self.plan_file = scratch / "plan.json"
        self._worker = worker
        self._progress = ProgressWriter(self.progress_folder / str(worker))
        self._reported: set[tuple[str, str]] = set()

    @cached_property
    def judge(self) -> Judge:
        options = self.options
        specs = choose_models(options.models, options.weights)
        baseline = None
        if options.baseline:
            baseline = Baseline.read(Path(options.baseline).expanduser(), options)
            baseline.require_models(specs)
        pool = DevicePool(
            scratch=self.scratch,
            accelerator=options.accelerator,
            scheduler=options.scheduler,
            worker=self._worker,
            progress=self._progress,
        )
        harness = Harness(options, specs, Material.open(options, self._progress), pool)
        return Judge(harness, baseline, options.vocabulary)

    def check(self) -> None:
        """Find what is wrong with the options before any test runs."""
        self.judge.harness.pool.check()

    def release(self) -> None:
        """Free the images' table and the embeddings, since drawing the reports needs room too."""
        vars(self).pop("judge", None)
        gc.collect()

    @cached_property
    def cases(self) -> list[Case]:
        """Also the baseline's, so that a lost column or text encoder fails and does not vanish."""
        harness, baseline = self.judge.harness, self.judge.baseline
        cases = harness.cases()
        if baseline:
            owed = baseline.cases_of(harness.specs)
            cases += [case for case in owed if case.images in harness.material.sources]
        return list(dict.fromkeys(cases))

    def pending(self, subject: Subject) -> Row:
        if isinstance(subject, Case):
            return CaseResult(case=subject, expected=self.judge.expected(subject.task))
        return pending_audit(subject.name) if isinstance(subject, AuditCheck) else pending(subject)

    def report(self, subject: Subject) -> Report:
        judge, change = self.judge, None
        row: Row
        if isinstance(subject, Case):
            row = judge.case(subject)
            change = judge.changes.get(subject.task)
        else:
            row = self._audit(subject) if isinstance(subject, AuditCheck) else judge.claim(subject)
        report = Report(
            row=row,
            change=change,
            models=self._unreported("model", judge.model_records()),
            images={
                kind: record if self._may_show(kind) else record.model_copy(update={"samples": []})
                for kind, record in self._unreported("images", judge.image_records()).items()
            },
            vocabulary=judge.vocabulary if isinstance(subject, Claim) else None,
        )
        self._keep_thumbnails(report)
        return report

    def _audit(self, check: AuditCheck) -> AuditResult:
        origin = self.judge.harness.material.sources["synthetic"].origin
        try:
            return judge_audit(check.name, self._findings[check.name], origin)
        except AttrEvalError as error:
            failure = {"outcome": "failed", "reason": str(error)}
            return pending_audit(check.name).model_copy(update=failure)

    @cached_property
    def _findings(self) -> dict[str, Finding]:
        images = self.judge.harness.material.images("synthetic")
        with locked("audit", self.scratch):  # The second worker finds the first one's measurements.
            return audit(images, self._progress)

    def _unreported[Value](self, kind: str, records: Mapping[str, Value]) -> dict[str, Value]:
        new = {name: each for name, each in records.items() if (kind, name) not in self._reported}
        self._reported.update((kind, name) for name in new)
        return new

    def _may_show(self, kind: str) -> bool:
        loaded = self.judge.harness.material.loaded.items()
        return self.options.embed_images or any(it.shareable for at, it in loaded if at == kind)

    def _keep_thumbnails(self, report: Report) -> None:
        digests = {sample.image for record in report.images.values() for sample in record.samples}
        if isinstance(report.row, CaseResult) and report.row.measurement:
            for trial in report.row.measurement.lost_trials:
                digests.update(*(shown.images for shown in (trial.probe, *trial.candidates)))
        for kind, images in self.judge.harness.material.loaded.items():
            if digests and self._may_show(kind):
                with suppress(StorageError):  # The numbers matter more than the pictures.
                    shown = (image for image in images.images if image.digest in digests)
                    write_thumbnails(shown, self.scratch / THUMBNAILS)


STATION = pytest.StashKey[Station]()
