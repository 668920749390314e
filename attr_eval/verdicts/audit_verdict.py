"""What the audit's findings mean for a run."""

from attr_eval.results.rows import AuditResult, Outcome
from attr_eval.stimuli.audit import CHECKS, Finding
from attr_eval.stimuli.table import Origin

MAX_FAULTS_KEPT = 20


def pending_audit(check: str) -> AuditResult:
    return AuditResult(id=f"audit-{check}", title=CHECKS[check])


def judge_audit(check: str, finding: Finding, origin: Origin) -> AuditResult:
    outcome: Outcome = "skipped" if finding.skipped else "passed"
    reason = finding.skipped
    if finding.faults:
        # Images that attr_eval made must be controlled. Others are the user's to weigh.
        outcome = "xfailed" if origin in {"own", "paper"} else "failed"
        reason = f"{len(finding.faults):,} found, such as: {finding.faults[0]}"
    return AuditResult(
        id=pending_audit(check).id,
        title=CHECKS[check],
        outcome=outcome,
        reason=reason,
        fault_count=len(finding.faults),
        faults=finding.faults[:MAX_FAULTS_KEPT],
    )
