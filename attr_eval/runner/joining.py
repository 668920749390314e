"""Join runs on the same images, such as one for each model, into one."""

from collections.abc import Iterator, Mapping

from attr_eval.core.rows import merged
from attr_eval.core.run import Run
from attr_eval.errors import RunFileError, listed
from attr_eval.experiments import NAMES, builtin
from attr_eval.regression import causes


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
                "experiments": joined.experiments | run.experiments,
                "selections": [*joined.selections, *run.selections],
                "other_seeds": merged(joined.other_seeds, run.other_seeds),
                "models": joined.models | run.models,
                "images": joined.images | run.images,
                "cases": merged(joined.cases, run.cases),
                "claims": merged(joined.claims, run.claims),
                "audit": merged(joined.audit, run.audit),
                "vocabulary": joined.vocabulary or run.vocabulary,
                "comparison": None,
            }
        )
        names.append(name)
    for name in {row.case.experiment for row in joined.cases} & {*NAMES} if others else ():
        joined = builtin(name).judge_joined(joined)
    return joined


def _obstacles(old: Run, new: Run) -> Iterator[str]:
    yield from causes.input_causes(old, new)
    if old.settings.get("precision") != new.settings.get("precision"):
        yield f"The precision differs ({old.settings['precision']}, {new.settings['precision']})."
    for name in sorted(old.models.keys() & new.models.keys()):
        yield from causes.model_causes(name, old.models[name], new.models[name])
    before = {row.case: row.measurement for row in old.cases}
    for row in new.cases:
        known, measured = before.get(row.case), row.measurement
        if known and measured and abs((known.value or 0) - (measured.value or 0)) > 0.1:
            yield f"Both measured {row.id}: {known.value} and {measured.value}."


def _together(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, str]:
    together = {}
    for key in {**old, **new}:
        values = [str(table[key]) for table in (old, new) if table.get(key)]
        together[key] = " / ".join(dict.fromkeys(" / ".join(values).split(" / ")))
    return together
