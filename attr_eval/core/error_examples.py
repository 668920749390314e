"""Pick a few trials that went wrong, for the report to show."""

import numpy as np

from attr_eval.core.labels import ABSENT
from attr_eval.core.measurement import ErrorExample, Shown
from attr_eval.core.scorers import credit
from attr_eval.core.trials import Floats, Images, Pool, Trials

EXAMPLES = 2


def error_examples(trials: Trials, scores: Floats) -> list[ErrorExample]:
    """Evenly spaced among the errors, so that they are typical ones and not the worst."""
    wrong = np.flatnonzero(credit(scores)[:, 0] == 0)
    places = (np.arange(EXAMPLES) * 2 + 1) * len(wrong) // (2 * EXAMPLES)
    return [
        ErrorExample(
            probe=_shown(trials, trials.probes, trials.probe[at]),
            candidates=[_shown(trials, trials.candidates, i) for i in trials.choices[at, present]],
            similarities=[round(float(score), 4) for score in scores[at, present]],
        )
        for at in (np.unique(wrong[places]) if len(wrong) else ())
        for present in [trials.choices[at] != ABSENT]
    ]


def _shown(trials: Trials, pool: Pool, entry: int) -> Shown:
    if not (rows := pool.rows(entry)):
        [name] = pool.names(np.array([entry]), trials.labels, trials.attribute)
        return Shown(caption=f"“{name}”")
    first, *others = [trials.labels.images[row] for row in rows]
    columns = dict.fromkeys(["size", "texture", "color", trials.attribute, "class"])
    shared = [c for c in columns if all(other.label(c) == first.label(c) for other in others)]
    caption = " ".join(filter(None, map(first.label, shared)))
    if not isinstance(pool, Images):
        caption += f" (mean of {len(rows)})" if others else " (the prototype)"
    return Shown(caption=caption, images=[first.digest])
