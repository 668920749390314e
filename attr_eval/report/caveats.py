"""What a reader must know beside the numbers. Each thing is said once, not once per case."""

from collections import defaultdict
from dataclasses import dataclass

from attr_eval.core.rows import CaseResult, Verdict
from attr_eval.errors import first_few
from attr_eval.report.layout import experiments_of
from attr_eval.results.names import counted, tally, task_title
from attr_eval.results.tasks import WITHOUT_NUMBER, Results

IMAGE_KINDS = {"synthetic": "images", "photos": "photos"}


@dataclass(frozen=True)
class Gap:
    """Cases or claims that have no number, for one and the same reason."""

    verdict: Verdict
    subject: str
    reason: str


def gaps(results: Results) -> list[Gap]:
    groups: dict[tuple[Verdict, str], list[CaseResult]] = defaultdict(list)
    for finding in results.tasks.values():
        for result in finding.cases:
            if result.verdict in WITHOUT_NUMBER:
                groups[result.verdict, result.reason].append(result)
    found = [
        Gap(verdict, _subject(results, rows), reason) for (verdict, reason), rows in groups.items()
    ]
    found.sort(key=lambda gap: WITHOUT_NUMBER.index(gap.verdict))
    return found + _gaps_of_claims(results, {gap.reason: gap.subject for gap in found})


def _gaps_of_claims(results: Results, told: dict[str, str]) -> list[Gap]:
    """Only what the cases have not said already. `told` has the subject of each reason."""
    numbers: dict[tuple[Verdict, str], set[int]] = defaultdict(set)
    for part in results.run.claims:
        if part.verdict in WITHOUT_NUMBER and part.reason not in {"", *told}:
            start = max(filter(part.reason.startswith, told), key=len, default="")
            reason = (f"As for {told[start]}." if start else "") + part.reason.removeprefix(start)
            numbers[part.verdict, reason].add(part.number)
    return [
        Gap(verdict, ", ".join(f"claim {number}" for number in sorted(claims)), reason)
        for (verdict, reason), claims in numbers.items()
    ]


def _subject(results: Results, rows: list[CaseResult]) -> str:
    models = dict.fromkeys(results.name(result.case.model) for result in rows)
    tests = dict.fromkeys(task_title(result.case) for result in rows)
    which = f" of {' and '.join(tests)}" if len(tests) <= 2 else ""
    return f"{first_few(models)} ({counted(len(rows), 'case')}{which})"


def remarks(results: Results) -> list[str]:
    run = results.run
    lines = [line for each in experiments_of(run).values() for line in each.remarks(results)]
    lines += _unknown_words(results) + _left_out(results)
    for kind, images in run.images.items():
        if images.row_counts:
            what = IMAGE_KINDS.get(kind, f"{kind} images")
            lines.append(f"Label rows of the {what}: {tally(images.row_counts)}.")
    return lines


def _unknown_words(results: Results) -> list[str]:
    words: dict[str, set[str]] = defaultdict(set)
    for result in results.run.cases:
        if result.measurement and result.measurement.unknown_words:
            words[result.case.model].update(result.measurement.unknown_words)
    return [
        f"{results.name(model)} does not know {counted(len(unknown), 'word')} of its prompts, "
        f"and cannot tell such words apart: {first_few(sorted(unknown), 50)}."
        for model, unknown in words.items()
    ]


def _left_out(results: Results) -> list[str]:
    """Trials depend on the labels alone, so every model leaves out the same."""
    tests: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results.run.cases:
        if result.measurement and result.measurement.left_out:
            what = tally(result.measurement.left_out)
            tests[what][
                f"{task_title(result.case)} ({result.case.protocol or result.case.experiment})"
            ] = None
    return [f"Left out of {first_few(where)}: {what}." for what, where in tests.items()]
