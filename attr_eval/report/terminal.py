"""The summary that ends a run."""

from dataclasses import replace

from attr_eval.report.caveats import gaps, remarks
from attr_eval.report.claims import claims_of
from attr_eval.report.comparison import comparison_text
from attr_eval.report.exhibits import PANEL_ORDER, TITLES, place_of
from attr_eval.report.findings import Finding, Findings, count_verdicts
from attr_eval.report.markup import Table, wrapped
from attr_eval.report.names import counted, in_order, model_name, number, verdict_tally
from attr_eval.results.case import PROTOCOLS, Protocol, Task
from attr_eval.results.run import Run

MAX_GAPS = 20
MAX_FAULTS = 3
COLUMNS = {"released": ("chance", "paper", "verdict"), "described": ("chance", "verdict")}


def summary(run: Run) -> str:
    findings = Findings(run)
    blocks = [
        *_tables(findings),
        _claims(findings),
        _audit(run),
        _gaps(findings),
        [line for remark in remarks(findings) for line in wrapped(remark)],
        _totals(run),
        comparison_text(run.comparison, findings.custom).splitlines() if run.comparison else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _tables(findings: Findings) -> list[list[str]]:
    """A block for each figure, with the protocols side by side and the columns shared by all."""
    shown = [
        finding.task
        for finding in findings.selected
        if finding.pooled or finding.verdict in {"invalid", "error"}
    ]
    if not shown:
        return []
    protocols = [each for each in PROTOCOLS if any(task.protocol == each for task in shown)]
    tests = list(dict.fromkeys(replace(task, protocol="released") for task in shown))
    panels = in_order((place_of(task)[1] for task in tests), PANEL_ORDER)
    tests.sort(key=lambda task: (place_of(task)[0], panels.index(place_of(task)[1])))

    header = ["", *(name for each in protocols for name in (each, *COLUMNS[each]))]
    numeric = [at for at, name in enumerate(header) if name not in {"", "verdict"}]
    rows = [_row(findings, task, protocols) for task in tests]
    heading, *lines = Table(header, rows, numeric).as_lines()

    blocks: dict[str, list[str]] = {}
    for task, line in zip(tests, lines, strict=True):
        label = place_of(task)[0]
        blocks.setdefault(label, [f"{label}: {TITLES[label]}", heading]).append(line)
    key = ["Accuracy in percent, mean ± sd over seeds. The paper's numbers belong to released."]
    if findings.custom:
        key.append("* marks custom weights.")
    return [key, *blocks.values()]


def _row(findings: Findings, task: Task, protocols: list[Protocol]) -> list[str]:
    mark = "*" if task.model in findings.custom else ""
    row = [f"  {place_of(task)[1]:9} {model_name(task.model)}{mark}"]
    for protocol in protocols:
        cells = _cells(findings[replace(task, protocol=protocol)])
        row += [cells.get(name, "") for name in ("accuracy", *COLUMNS[protocol])]
    return row


def _cells(finding: Finding) -> dict[str, str]:
    if not finding.results:
        return {}
    return {
        "accuracy": finding.mean_and_sd,
        "chance": number(finding.chance),
        "paper": number(finding.paper),
        "verdict": finding.verdict_text,
    }


def _claims(findings: Findings) -> list[str]:
    lines = []
    for claim in claims_of(findings):
        custom = f" With {', '.join(claim.custom)}." if claim.custom else ""
        text = f"{claim.number}. [{claim.verdict_text}] {claim.statement}{custom}"
        lines += wrapped(text, "  ", "     ")
        for part in claim.judged:
            if part.verdict != "agrees":
                why = part.reason or "; ".join(part.evidence)
                lines += wrapped(f"{part.id}, {part.verdict}: {why}", " " * 7)
    return ["Claims", *lines] if lines else []


def _audit(run: Run) -> list[str]:
    if not run.audit:
        return []
    passed = sum(check.outcome == "passed" for check in run.audit)
    lines = [f"Audit of the images: {passed} of {counted(len(run.audit), 'check')} passed"]
    told = {result.reason for result in run.cases}
    for check in run.audit:
        if check.outcome != "passed":
            count = f" ({counted(check.fault_count, 'fault')})" if check.fault_count else ""
            lines += wrapped(f"[{check.outcome}] {check.title}{count}", "  ")
            for detail in check.faults[:MAX_FAULTS] or {check.reason} - told:
                lines += wrapped(detail, "    ")
            told.add(check.reason)
    return lines


def _gaps(findings: Findings) -> list[str]:
    found = gaps(findings)
    lines = []
    for gap in found[:MAX_GAPS]:
        lines += wrapped(f"{gap.verdict.capitalize()}: {gap.subject}. {gap.reason}")
    if len(found) > MAX_GAPS:
        lines.append(f"results.csv has {counted(len(found) - MAX_GAPS, 'more reason')}.")
    return lines


def _totals(run: Run) -> list[str]:
    if not run.cases:
        return []
    counts = verdict_tally(count_verdicts(result.verdict for result in run.cases))
    lines = wrapped(f"{counted(len(run.cases), 'case')}: {counts}.")
    if run.comparison:
        lines.append("With a baseline, verdicts on the paper are shown but fail nothing.")
    return lines
