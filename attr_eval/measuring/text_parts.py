"""Further results of a case by text: for each prompt, and for the classes that a model can name."""

import statistics
from collections.abc import Mapping

import numpy as np

from attr_eval.core.measurement import KNOWN_CLASSES, PROMPT_SPREAD, Measurement, Quantity
from attr_eval.core.metrics import class_means, mean_over_classes, rounded
from attr_eval.core.trials import Trials
from attr_eval.embeddings.embedder import Embedder
from attr_eval.measuring.prompts import Wording, unknown_words

SPREAD = Quantity(name="standard deviation", unit="points", better="lower")
KEPT = ("metric", "value", "margin", "chance", "trials", "per_class")


def prompt_parts(alone: Mapping[str, Measurement]) -> dict[str, Measurement]:
    """From what each template measures by itself."""
    parts = {
        f"prompt: {template}": Measurement(**{name: getattr(measured, name) for name in KEPT})
        for template, measured in alone.items()
    }
    if len(values := [it.value for it in parts.values() if it.value is not None]) > 1:
        trials = max(it.trials for it in parts.values())
        spread = rounded(statistics.stdev(values))
        parts[PROMPT_SPREAD] = Measurement(metric=SPREAD, value=spread, trials=trials, per_class={})
    return parts


def known_class_parts(
    measured: Measurement, trials: Trials, embedder: Embedder, wording: Wording
) -> dict[str, Measurement]:
    """Only for a model with a fixed vocabulary, which has the name of at least one class."""
    if embedder.text_ability().vocabulary is None:
        return {}
    named = {class_name for _, class_name in trials.words}
    known = {
        name: value
        for name, value in measured.per_class.items()
        if name in named and not unknown_words(embedder, [wording.word(name)])
    }
    if not known:
        return {}
    weights = np.ones(len(trials)) if trials.weights is None else trials.weights
    chances = class_means(trials, 100 * trials.chance, weights)
    is_known = np.isin(trials.labels.values["class"], list(known))
    part = mean_over_classes(
        known,
        metric=measured.metric,
        chance=rounded(statistics.fmean(chances[name] for name in known)),
        trials=int(is_known[trials.class_code].sum()),
    )
    return {KNOWN_CLASSES: part}
