"""A study's trials of one attribute and mode, as models and groups of people are scored on them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from attr_eval.core.case import BY_TEXT
from attr_eval.core.draws import Uniform
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement
from attr_eval.core.metrics import DIGITS, Accuracy, class_means, rounded
from attr_eval.core.scorers import credit
from attr_eval.core.statistics import margin
from attr_eval.core.trials import Floats, Prompts, Trials
from attr_eval.errors import NotMeasurable
from attr_eval.experiments.study.consistency import with_group, within_group
from attr_eval.experiments.study.folder import PICTURED, Study
from attr_eval.experiments.thresholds.metric import Threshold
from attr_eval.stimuli.table import ImageSet

WITH, CEILING = "error consistency with {}", "error consistency among {} (the ceiling)"


class StudyLabels(Labels):
    """The images of some of a study's trials, with their `rows` and what `groups` got right."""

    def __init__(
        self,
        study: Study,
        images: ImageSet,
        groups: Mapping[str, Uniform],
        attribute: str,
        mode: str,
    ) -> None:
        among = [(row["attribute"], row["mode"]) == (attribute, mode) for row in study.trials]
        self.rows = [row for row, chosen in zip(study.trials, among, strict=True) if chosen]
        self.groups = {name: right[:, among] for name, right in groups.items()}
        names = {row[column] for row in self.rows for column in PICTURED}
        super().__init__(images.where(lambda image: image.name in names))

    def trials(self) -> Trials:
        rows, attribute = self.rows, self.rows[0]["attribute"]
        place = {image.name: at for at, image in enumerate(self.images)}
        sides = np.array([[place[row["left"]], place[row["right"]]] for row in rows])
        choices = np.where([[row["target"] == "left"] for row in rows], sides, sides[:, ::-1])
        columns = {"study_trial": np.array([int(row["trial"]) for row in rows])}
        if rows[0]["step"]:
            columns["step"] = np.array([float(row["step"]) for row in rows])
        if rows[0]["mode"] == BY_TEXT:
            words = [("" if attribute == "class" else it["value"], it["class"]) for it in rows]
            entries = {each: at for at, each in enumerate(dict.fromkeys(words))}
            return Trials.among_images(
                self,
                attribute,
                [entries[it] for it in words],
                choices,
                probes=Prompts(list(entries)),
                columns=columns,
            )
        return Trials.among_images(
            self, attribute, [place[row["probe"]] for row in rows], choices, columns=columns
        )


@dataclass(frozen=True)
class Group:
    """Scores a candidate by the share of people who chose it, each of whom counts the same."""

    right: Uniform

    def score(self, trials: Trials) -> Floats:
        answered = ~np.isnan(self.right)
        counts = answered.sum(axis=1)
        if not counts.any():
            raise NotMeasurable(f"Nobody in this group answered a trial of {trials.attribute}.")
        weights = len(trials) / np.count_nonzero(counts) / np.maximum(counts, 1)
        shares = [weights @ (self.right == outcome) for outcome in (1, 0)]
        return np.column_stack(shares).astype(np.float32)


@dataclass(frozen=True)
class BesidePeople:
    """Accuracy or a threshold, and as parts the error consistency with each group."""

    observer: str

    def measure(self, trials: Trials, scores: Floats) -> Measurement:
        shown = trials.labels
        assert isinstance(shown, StudyLabels)
        unit, parts = shown.rows[0]["unit"], {}
        if (people := shown.groups.get(self.observer)) is not None:
            accuracy, threshold = _of_people(trials, people, unit)
            parts[CEILING.format(self.observer)] = within_group(people)
        else:
            accuracy = _of_model(trials, scores)
            threshold = Threshold(unit).measure(trials, scores) if unit else None
            for name, people in shown.groups.items():
                parts[WITH.format(name)] = with_group(credit(scores)[:, 0], people)
                parts[CEILING.format(name)] = within_group(people)
        if not threshold:
            return accuracy.model_copy(update={"parts": parts})
        plain = accuracy.model_copy(update={"per_value": {}, "confusion": {}, "left_out": {}})
        return threshold.model_copy(
            update={"parts": {"accuracy": plain, **parts}, "left_out": accuracy.left_out}
        )


def _of_model(trials: Trials, scores: Floats) -> Measurement:
    """Every trial counts the same, as for a participant. The interval is clustered by class."""
    right, (_, of) = 100 * credit(scores)[:, 0], np.unique(trials.class_code, return_inverse=True)
    residuals = np.bincount(of, right - right.mean()) / np.bincount(of).mean()
    update = {"value": rounded(right.mean()), "margin": rounded(margin(residuals))}
    return Accuracy().measure(trials, scores).model_copy(update=update)


def _of_people(
    trials: Trials, people: Uniform, unit: str
) -> tuple[Measurement, Measurement | None]:
    person, trial = np.nonzero(~np.isnan(people))
    right = people[person, trial]
    arrays = ("probe", "choices", "values", "class_code", "chance")
    answers = replace(trials, **{name: getattr(trials, name)[trial] for name in arrays})
    # With participants in the place of classes, means and intervals are over participants.
    numbered = copy(trials.labels)
    numbered.values = {"class": list(map(str, range(len(people))))}
    scores = np.column_stack([right, 1 - right]).astype(np.float32)
    measured = Accuracy().measure(replace(answers, labels=numbered, class_code=person), scores)
    weights = 1 / np.bincount(person)[person]
    per_class = class_means(answers, 100 * right, weights)
    accuracy = measured.model_copy(
        update={
            "per_class": {name: round(mean, DIGITS) for name, mean in per_class.items()},
            "details": {"participants": len(measured.per_class)},
            "left_out": {"unanswered trials": people.size - len(right)},
        }
    )
    if not unit:
        return accuracy, None
    classes = np.array(trials.labels.values["class"])[answers.class_code]
    steps = trials.columns["step"][trial]
    return accuracy, Threshold(unit).of_answers(steps, right, classes, weights, people=person)
