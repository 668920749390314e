"""What the terminal shows: each model's table as it is done, and the summary that ends a run."""

from collections.abc import Iterator, Sequence

from attr_eval.core.run import Run
from attr_eval.report.caveats import gaps, remarks, validity_only
from attr_eval.report.claims import claims_of
from attr_eval.report.comparison import comparison_text
from attr_eval.report.layout import exhibits_of, experiments_of, headline_exhibits
from attr_eval.report.leaderboard import Leaderboard
from attr_eval.report.markup import Table, wrapped
from attr_eval.report.tables import readable
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import counted, listed_verdicts
from attr_eval.results.tasks import Results, count_verdicts

MAX_GAPS = 20
MAX_FAULTS = 3
KEY = "Each result is a mean ± sd over seeds, with its 95% interval."
PROTOCOLS = "Protocols: released is what the authors' scripts do, described what their paper says."


def model_table(run: Run, model: str) -> str:
    """One model's main results, or nothing if it has none."""
    own = [row for row in run.cases if row.case.model == model and row.measurement]
    results = Results(run.model_copy(update={"cases": own}))
    rows = [
        (f"  {exhibit.place.title}: {panel}", result)
        for exhibit in headline_exhibits(exhibits_of(results))
        for panel, (result, *_) in exhibit.panels.items()
    ]
    cells = [
        [test, result.with_unit, result.interval_text, result.chance_text, result.verdict_text]
        for test, result in rows
    ]
    header = [results.name(model), "result", "95% interval", "chance", "verdict"]
    return "\n".join(Table(header, cells, numeric=range(1, 4)).as_lines()) if rows else ""


def summary(run: Run) -> str:
    results = Results(run)
    blocks = [
        *_tables(results),
        Leaderboard.of(results).lines(),
        _claims(results),
        _audit(run),
        _gaps(results),
        _paragraphs(remarks(results)),
        *_findings(results),
        _totals(results),
        comparison_text(run.comparison, results.custom).splitlines() if run.comparison else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _findings(results: Results) -> Iterator[list[str]]:
    for name, experiment in experiments_of(results.run).items():
        if found := list(experiment.findings(results)):
            opening = f"Findings: {experiment.title or name}. {experiment.description}"
            yield [*wrapped(opening, hang=""), *_paragraphs(found, "  ")]


def _paragraphs(texts: Sequence[str], indent: str = "") -> list[str]:
    return [line for text in texts for line in wrapped(text, indent)]


def _tables(results: Results) -> list[list[str]]:
    shown = [each for each in exhibits_of(results) if each.place.in_terminal and each.measured]
    if not shown:
        return []
    key = [KEY]
    if any(exhibit.protocol for exhibit in shown):
        key.append(PROTOCOLS)
    if results.custom:
        key.append("* marks custom weights.")
    return [key, *map(_table, shown)]


def _table(exhibit: Exhibit) -> list[str]:
    table = readable(exhibit, brief=True)
    header = ["", *(name.lower() for name in table.header[2:])]
    width = max(len(row[0]) for row in table.rows)
    rows = [[f"  {test:{width}}  {model}", *rest] for test, model, *rest in table.rows]
    numeric = [at for at in range(1, len(header)) if at + 1 in table.numeric]
    return [*wrapped(exhibit.heading), *Table(header, rows, numeric).as_lines()]


def _claims(results: Results) -> list[str]:
    lines = []
    for claim in claims_of(results):
        custom = f" With {', '.join(claim.custom)}." if claim.custom else ""
        text = f"{claim.number}. [{claim.standing}] {claim.statement}{custom}"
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


def _totals(results: Results) -> list[str]:
    run = results.run
    if not run.cases:
        return []
    counts = listed_verdicts(count_verdicts(row.verdict for row in run.cases))
    lines = [f"{counted(len(run.cases), 'case')}: {counts}.", *validity_only(results)]
    if run.comparison:
        lines.append("With a baseline, verdicts on the paper are shown but fail nothing.")
    return _paragraphs(lines)
