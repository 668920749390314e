"""What the choice of words did to the results by text."""

from collections.abc import Iterator

from attr_eval.core.measurement import KNOWN_CLASSES, PROMPT_SPREAD
from attr_eval.results.names import counted, full_title, number
from attr_eval.results.tasks import Results


def wording_remarks(results: Results) -> Iterator[str]:
    spreads: dict[str, dict[str, float]] = {}
    known: dict[str, list[str]] = {}
    for result in results.measured:
        assert result.pooled
        model, title, parts = result.task.model, full_title(result.task), result.pooled.parts
        if spread := parts.get(PROMPT_SPREAD):
            spreads.setdefault(model, {})[title] = spread.value or 0
        part = parts.get(KNOWN_CLASSES)
        if part and len(part.per_class) < len(result.pooled.per_class):
            classes = counted(len(part.per_class), "class")
            known.setdefault(model, []).append(f"{title} {number(part.value)}% on {classes}")
    for model, by_test in spreads.items():
        widest = max(by_test, key=by_test.__getitem__)
        yield (
            f"From one prompt to another, the results of {results.name(model)} have a standard "
            f"deviation of up to {by_test[widest]:.1f} points, in {widest}."
        )
    for model, tests in known.items():
        yield f"On the classes whose names {results.name(model)} knows: {'; '.join(tests)}."
