"""A run against its baseline: the changes, their causes, and what was not compared.

--baseline and `attr-eval compare` both end here, with nothing but the two runs.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

# pytest has no public way to evaluate -k, and a copy of its grammar would drift.
lazy from _pytest.mark.expression import Expression

from attr_eval.core.case import Case, Task
from attr_eval.core.comparison import Change, Comparison
from attr_eval.core.pooled import measurements_by_task
from attr_eval.core.run import Run, Selection
from attr_eval.experiments import NAMES, builtin
from attr_eval.regression import causes
from attr_eval.regression.baseline import Baseline


def compare_runs(baseline: Baseline, run: Run) -> Comparison:
    # A measured row replaces that of the same case, if the run was cut short before its turn.
    rows = {row.case: row for row in (*run.cases, *run.other_seeds)}
    measured = measurements_by_task(rows.values())
    gaps = {
        replace(case, layer="").task: row.reason or "The run was cut short."
        for case, row in rows.items()
        if row.measurement is None and case.seed in (baseline.seeds(case.task) or [case.seed])
    }
    selected = {replace(case, layer="").task for case in rows}
    changes = {}
    for case in baseline.cases_of({*run.models, *(case.model for case in rows)}):
        task, whole = case.task, replace(case.task, layer="")
        if whole in gaps and (not task.layer or task not in measured):
            changes[task] = baseline.change(task, {}, gaps[whole])
        elif whole in selected:
            changes[task] = changes.get(task) or baseline.change(task, measured.get(task, {}))
        elif _is_gone(replace(case, layer=""), run.selections):
            changes[task] = baseline.change(task, {}, "Its model, column or text encoder is gone.")
    found = sorted(filter(None, changes.values()), key=lambda change: change.task)
    return Comparison(
        baseline=f"{baseline.name} ({baseline.run.created})",
        thresholds=baseline.thresholds,
        baseline_tasks=len(baseline.measured),
        causes=list(_causes(baseline.run, run, found)),
        notes=list(_notes(baseline, run, found)),
        changes=found,
    )


def _is_gone(case: Case, selections: Sequence[Selection]) -> bool:
    """Whether the run would have selected the case, had its models and images allowed it."""
    if any(case.task.id in selection.offered for selection in selections):
        return False
    return any(_selects(selection, case) for selection in selections)


def _selects(selection: Selection, case: Case) -> bool:
    if case.experiment not in selection.experiments:
        return False
    if case.images == "photos" and not selection.photos:
        return False
    label = builtin(case.experiment).place(case).label if case.experiment in NAMES else ""
    marker = label.replace(" ", "").lower()
    name = f"test_{marker}[{case.id}]".lower()
    return (
        not selection.keyword
        or Expression.compile(selection.keyword).evaluate(lambda word, /, **_: word.lower() in name)
    ) and (
        not selection.marker
        or Expression.compile(selection.marker).evaluate(
            lambda word, /, **_: word in {marker, "cases"}
        )
    )


def _causes(old: Run, new: Run, changes: Sequence[Change]) -> Iterator[str]:
    for name, old_name in sorted({(c.task.model, c.baseline_model) for c in changes}):
        if name in new.models and old_name in old.models:
            yield from causes.model_causes(name, old.models[old_name], new.models[name])
    for kind in sorted({change.task.images for change in changes}, reverse=True):
        if kind in old.images and kind in new.images:
            yield from causes.image_causes(kind, old.images[kind], new.images[kind])
    yield from causes.protocol_causes(old, new)
    yield from causes.library_causes(old, new)


def _notes(baseline: Baseline, run: Run, changes: Sequence[Change]) -> Iterator[str]:
    compared: set[Task] = {change.task for change in changes}
    if unselected := baseline.measured.keys() - set(map(baseline.old_task, compared)):
        counts = Counter(it.model + " on photos" * (it.images == "photos") for it in unselected)
        which = ", ".join(f"{count} of {model}" for model, count in sorted(counts.items()))
        yield f"These tests of the baseline were not selected: {which}."
    measured = measurements_by_task([*run.cases, *run.other_seeds])
    if new := measured.keys() - compared:
        yield f"{len(new)} tests of this run are not in the baseline."
    if fewer := sum(
        not {*baseline.seeds(task)} <= seeds.keys() for task, seeds in measured.items()
    ):
        yield f"{fewer} tests were compared on the seeds that both runs have."
