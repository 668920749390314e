"""Is the attribute in the embedding at all? A linear classifier is tested on unseen classes."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from attr_eval.core.case import OUTPUT, Case, Task
from attr_eval.core.labels import Ints, Labels, ranks
from attr_eval.core.measurement import ACCURACY
from attr_eval.core.metrics import Accuracy, Metric
from attr_eval.core.scorers import Scorer
from attr_eval.core.trials import Floats, Images, Prompts, Trials, equal_weights_by_value
from attr_eval.errors import NotMeasurable, StorageError
from attr_eval.measuring import ridge
from attr_eval.measuring.experiment import Experiment
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Place
from attr_eval.storage.cache import cache_path
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, read_digest

BY_PROBE = "probe"
MIN_CLASSES = 4  # Two to fit on, one to choose the penalty, and one to test.
MAX_VALUES = 200


class Probe(Experiment):
    name = "probe"
    title = "Linear probe"
    description = (
        "Is the attribute in the embedding at all? A linear classifier learns to read it, and is "
        "tested on classes of objects that it has not seen."
    )
    seeds = (0,)  # Nothing is drawn.

    def tasks(self, harness: Harness) -> Iterable[Task]:
        attributes = harness.stimuli.attributes
        return [self.task(model, each, BY_PROBE) for model in harness.specs for each in attributes]

    def trials(self, case: Case, labels: Labels) -> Trials:
        """Every image is a trial, and all the attribute's values are its candidates."""
        rows = usable_rows(labels, case.attribute)
        used, target = np.unique(labels.codes[case.attribute][rows], return_inverse=True)
        class_code = labels.codes["class"][rows]
        if (classes := len(np.unique(class_code))) < MIN_CLASSES:
            raise NotMeasurable(
                f"A probe needs {MIN_CLASSES} classes that each show several values of "
                f"{case.attribute}, and the images have {classes}. Add classes."
            )
        if len(used) > MAX_VALUES:
            raise NotMeasurable(
                f"A probe takes up to {MAX_VALUES} values, and {case.attribute} has "
                f"{len(used):,}. Group them."
            )
        names = [labels.values[case.attribute][code] for code in used]
        choices = (target[:, None] + np.arange(len(used))) % len(used)
        labelled = len(labels.rows_with(case.attribute))
        return Trials(
            labels=labels,
            attribute=case.attribute,
            probes=Images(),
            candidates=Prompts([(name, "") for name in names]),
            probe=rows,
            choices=choices,
            values=choices,
            value_names=names,
            class_code=class_code,
            chance=np.full(len(rows), 1 / len(used)),
            weights=equal_weights_by_value(class_code, target),
            left_out={
                f"images with no {case.attribute} label": labels.count - labelled,
                "images of classes with a single value": labelled - len(rows),
            },
        )

    def scorer(self, case: Case, trials: Trials, harness: Harness) -> Scorer:
        labels = trials.labels
        together = tuple(
            attribute
            for attribute in labels.attributes
            if np.array_equal(usable_rows(labels, attribute), trials.probe)
            and len(np.unique(labels.codes[attribute][trials.probe])) <= MAX_VALUES
        )
        scores = harness.once(
            (BY_PROBE, case.model, case.layer or OUTPUT, labels, together),
            partial(_fit, case, trials, together, harness),
        )
        return Classifier(scores[together.index(case.attribute)])

    def metric(self, task: Task) -> Metric:
        return Accuracy(ACCURACY.model_copy(update={"joint": True}))

    def place(self, task: Task) -> Place:
        return Place(self.name, self.title, task.attribute, self.description)


@dataclass(frozen=True)
class Classifier:
    scores: Floats  # (trials, values)

    def score(self, trials: Trials) -> Floats:
        return np.take_along_axis(self.scores, trials.choices, axis=1)


def usable_rows(labels: Labels, attribute: str) -> Ints:
    """Subtracting a class's mean leaves nothing of an attribute that is constant in it."""
    rows = labels.rows_with(attribute)
    classes, count = labels.codes["class"][rows], len(labels.values[attribute])
    cells = np.unique(classes * np.int64(count) + labels.codes[attribute][rows])
    return rows[np.bincount(cells // count)[classes] > 1]


def _fit(case: Case, trials: Trials, attributes: tuple[str, ...], harness: Harness) -> list[Floats]:
    """The scores of each attribute, from the cache if they are there."""
    vectors = harness.vectors(case, trials.labels)[trials.probe]
    codes = [ranks(trials.labels.codes[each][trials.probe]) for each in ("class", *attributes)]
    content = [digest_of_bytes(array.tobytes()) for array in (vectors, *codes)]
    method = [read_digest(Path(ridge.__file__)), version("scikit-learn")]
    path = cache_path("probes", f"{digest_of([content, method])}.json")
    if stored := read_checked(path):
        return [np.frombuffer(b64decode(it), "<f4").reshape(len(vectors), -1) for it in stored]
    scores = ridge.held_out_scores(vectors, codes[0], codes[1:])
    with suppress(StorageError):  # A read-only cache costs time, and nothing else.
        write_checked(path, [b64encode(each.astype("<f4").tobytes()).decode() for each in scores])
    return scores


EXPERIMENT = Probe()
