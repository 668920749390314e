"""Join runs on the same images, such as one for each model, into one."""

from collections.abc import Iterator, Mapping

from attr_eval.errors import NotMeasurable, RunFileError, listed
from attr_eval.results.case import SEEDS, Task
from attr_eval.results.pooled import measurements_by_task
from attr_eval.results.rows import AuditResult, CaseResult, ClaimResult
from attr_eval.results.run import Run, VocabularyRecord
from attr_eval.verdicts import causes
from attr_eval.verdicts.claim_verdict import Witness, judge_claim
from attr_eval.verdicts.claims import CLAIMS
from attr_eval.verdicts.excuses import BySeed

UNMEASURED = {"skipped", "not run"}


def join(runs: Mapping[str, Run]) -> Run:
    """`runs` by the names that an error should use. Comparisons with baselines are not joined."""
    (first_name, joined), *others = runs.items()
    names = [first_name]
    for name, run in others:
        if obstacles := list(_obstacles(joined, run)):
            raise RunFileError(
                f"{name} cannot be joined with {', '.join(names)}:\n{listed(obstacles)}\n"
                "Report them apart, or use `attr-eval compare`."
            )
        joined = joined.model_copy(
            update={
                "created": max(joined.created, run.created),
                "commands": list(dict.fromkeys([*joined.commands, *run.commands])),
                "settings": _together(joined.settings, run.settings),
                "libraries": _together(joined.libraries, run.libraries),
                "models": joined.models | run.models,
                "images": joined.images | run.images,
                "cases": _best(joined.cases, run.cases),
                "claims": _best(joined.claims, run.claims),
                "audit": _best(joined.audit, run.audit),
                "vocabulary": joined.vocabulary or run.vocabulary,
                "comparison": None,
            }
        )
        names.append(name)
    return _with_new_claims(joined) if others else joined


def _obstacles(old: Run, new: Run) -> Iterator[str]:
    yield from causes.protocol_causes(old, new)
    if old.settings.get("precision") != new.settings.get("precision"):
        yield f"The precision differs ({old.settings['precision']}, {new.settings['precision']})."
    for kind in old.images.keys() & new.images.keys():
        yield from causes.image_causes(kind, old.images[kind], new.images[kind])
    for name in sorted(old.models.keys() & new.models.keys()):
        yield from causes.model_causes(name, old.models[name], new.models[name])
    before = {row.case: row.measurement for row in old.cases}
    for row in new.cases:
        known, measured = before.get(row.case), row.measurement
        if known and measured and abs(known.accuracy - measured.accuracy) > 0.1:
            yield f"Both measured {row.id}: {known.accuracy:.1f}% and {measured.accuracy:.1f}%."


def _together(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, str]:
    together = {}
    for key in {**old, **new}:
        values = [str(table[key]) for table in (old, new) if table.get(key)]
        together[key] = " / ".join(dict.fromkeys(" / ".join(values).split(" / ")))
    return together


def _best[AnyRow: (CaseResult, ClaimResult, AuditResult)](
    old: list[AnyRow], new: list[AnyRow]
) -> list[AnyRow]:
    rows = {row.id: row for row in old}
    for row in new:
        if row.id not in rows or (rows[row.id].outcome in UNMEASURED and row.outcome != "not run"):
            rows[row.id] = row
    return list(rows.values())


def _with_new_claims(run: Run) -> Run:
    """A claim about several models may be open in each run, and decided by the runs together."""
    ranged = [row for row in run.cases if row.expected]
    measured = measurements_by_task(ranged)

    def seeds_of(task: Task) -> BySeed:
        if len(measured.get(task, {})) < len(SEEDS):
            raise NotMeasurable
        return measured[task]

    def vocabulary() -> VocabularyRecord:
        raise NotMeasurable

    images = {str(kind): record for kind, record in run.images.items()}
    judged = [judge_claim(claim, Witness(seeds_of, vocabulary), lambda: images) for claim in CLAIMS]
    claims = _best(run.claims, [row for row in judged if row.verdict != "not measured"])
    order = {claim.id: at for at, claim in enumerate(CLAIMS)}
    claims.sort(key=lambda row: order.get(row.id, len(order)))
    return run.model_copy(update={"claims": claims})
