"""The summary that ends a run."""

from attr_eval.core.measurement import ACCURACY
from attr_eval.core.run import Run
from attr_eval.report.caveats import gaps, remarks
from attr_eval.report.claims import claims_of
from attr_eval.report.comparison import comparison_text
from attr_eval.report.layout import exhibits_of, experiments_of
from attr_eval.report.markup import Table, wrapped
from attr_eval.results.names import counted, number, span, verdict_tally
from attr_eval.results.tasks import Results, count_verdicts

MAX_GAPS = 20
MAX_FAULTS = 3


def summary(run: Run) -> str:
    results = Results(run)
    blocks = [
        *_tables(results),
        [
            line
            for each in experiments_of(run).values()
            for found in each.findings(results)
            for line in wrapped(found)
        ],
        _claims(results),
        _audit(run),
        _gaps(results),
        [line for remark in remarks(results) for line in wrapped(remark)],
        _totals(run),
        comparison_text(run.comparison, results.custom).splitlines() if run.comparison else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _tables(results: Results) -> list[list[str]]:
    blocks = []
    for exhibit in exhibits_of(results):
        rows = [
            [
                f"  {title:9} {each.name}",
                each.mean_and_sd,
                span(each.interval),
                number(each.chance),
                number(each.paper),
                each.verdict_text,
            ]
            for title, panel in exhibit.panels.items()
            for each in panel
            if each.pooled or each.verdict in {"invalid", "error"}
        ]
        if rows and exhibit.place.in_terminal:
            metric = exhibit.metric or ACCURACY
            header = [
                "",
                f"{metric.name} ({metric.unit})",
                "95% interval",
                "chance",
                "paper",
                "verdict",
            ]
            table = Table(header, rows, numeric=range(1, 5))
            blocks.append([f"{exhibit.place.label}: {exhibit.title}", *table.as_lines()])
    return blocks


def _claims(results: Results) -> list[str]:
    lines = []
    for claim in claims_of(results):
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


def _gaps(results: Results) -> list[str]:
    found = gaps(results)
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
