"""What a reader must know beside the numbers. Each thing is said once, not once per case."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from attr_eval.core.rows import CaseResult, Verdict
from attr_eval.errors import first_few
from attr_eval.report.layout import experiments_of
from attr_eval.report.wording import wording_remarks
from attr_eval.results.names import counted, full_title, listed_counts, task_title
from attr_eval.results.tasks import WITHOUT_NUMBER, Results

MAX_NAMED = 24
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


def validity_only(results: Results) -> list[str]:
    """A model that sees nothing passes where there is nothing to hold it to, so say where."""
    comparison = results.run.comparison
    compared = {change.task for change in comparison.changes} if comparison else set()
    unheld = [
        each
        for each in results.measured
        if each.verdict == "no range" and not each.fails and each.task not in compared
    ]
    if not unheld:
        return []
    at_chance = defaultdict(list)
    for each in unheld:
        if each.pooled and each.pooled.above_chance is False and not each.task.layer:
            at_chance[each.name].append(full_title(each.task))
    return [
        f"Only validity was asserted of {counted(len(unheld), 'result')}, with no tolerance and no "
        "baseline to meet: a pass there does not say that the model is good.",
        *(
            f"Not above chance for {name}: {first_few(tests, MAX_NAMED)}."
            for name, tests in at_chance.items()
        ),
    ]


def remarks(results: Results) -> list[str]:
    return [
        *(line for each in experiments_of(results.run).values() for line in each.remarks(results)),
        *_of_models(results),
        *_unknown_words(results),
        *wording_remarks(results),
        *_left_out(results),
        *_of_images(results),
    ]


def _of_models(results: Results) -> Iterator[str]:
    slow, noted = defaultdict(list), defaultdict(list)
    for name, model in sorted(results.run.models.items()):
        if model.runtime_reason:
            slow[model.runtime_reason].append(results.name(name))
        for note in model.notes:
            noted[note].append(results.name(name))
    for reason, names in slow.items():
        yield f"{first_few(names)} ran on PyTorch, which is slower than OpenVINO: {reason}."
    for note, names in noted.items():
        yield f"{first_few(names)}: {note}"


def _of_images(results: Results) -> Iterator[str]:
    for kind, images in results.run.images.items():
        what = IMAGE_KINDS.get(kind, f"{kind} images")
        if len(images.row_counts) > 1:  # Otherwise all were used.
            yield f"Label rows of the {what}: {listed_counts(images.row_counts)}."
        if images.untested:
            yield (
                f"These columns of the {what}' labels were not tested: "
                f"{first_few(images.untested)}. --attribute COLUMN tests one."
            )
        if images.padded:
            yield (
                f"{images.padded:,} of the {what} were padded to a square with their background, "
                "so that no model crops them."
            )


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
            what = listed_counts(result.measurement.left_out)
            tests[what][full_title(replace(result.case, layer=""))] = None
    return [f"Left out of {first_few(where)}: {what}." for what, where in tests.items()]
