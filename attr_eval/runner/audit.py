"""The audit of the images as tests of a run."""

from dataclasses import dataclass

from attr_eval.core.rows import AuditResult, Outcome
from attr_eval.errors import AttrEvalError
from attr_eval.measuring.harness import Harness
from attr_eval.stimuli.audit import CHECKS, Finding, audit
from attr_eval.storage.cache import locked

MAX_FAULTS_KEPT = 20


@dataclass(frozen=True)
class AuditCheck:
    name: str
    models = ()

    def pending(self) -> AuditResult:
        return AuditResult(id=f"audit-{self.name}", title=CHECKS[self.name])

    def run(self, harness: Harness) -> AuditResult:
        try:
            finding = harness.once("audit", lambda: _audit(harness))[self.name]
        except AttrEvalError as error:
            return self.pending().model_copy(update={"outcome": "failed", "reason": str(error)})
        outcome: Outcome = "skipped" if finding.skipped else "passed"
        reason = finding.skipped
        if finding.faults:
            # Images that attr_eval made must be controlled. Others are the user's to weigh.
            outcome = "xfailed" if harness.stimuli.images().origin in {"own", "paper"} else "failed"
            reason = f"{len(finding.faults):,} found, such as: {finding.faults[0]}"
        faults = {"fault_count": len(finding.faults), "faults": finding.faults[:MAX_FAULTS_KEPT]}
        return self.pending().model_copy(update={"outcome": outcome, "reason": reason, **faults})


def _audit(harness: Harness) -> dict[str, Finding]:
    images = harness.stimuli.images()
    with locked("audit", harness.pool.scratch):  # A second worker finds the first's measurements.
        return audit(images, harness.pool.progress)
