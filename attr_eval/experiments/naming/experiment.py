"""The model picks one of nine words for a color, and earns the share of people who did too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from attr_eval.core.case import BY_TEXT, Case, Task
from attr_eval.core.draws import Uniform
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement, Quantity
from attr_eval.core.metrics import class_means, mean_over_classes, rounded
from attr_eval.core.scorers import credit
from attr_eval.core.trials import Floats, Images, Prompts, Trials
from attr_eval.experiments.naming.color_map import color_map
from attr_eval.experiments.naming.images import OBJECTS, PATCH, images_of
from attr_eval.experiments.naming.survey import Bin, chosen_bins, survey_file
from attr_eval.figures.charts import Chart
from attr_eval.measuring.experiment import Experiment
from attr_eval.measuring.harness import Harness
from attr_eval.results.exhibits import Exhibit, Place
from attr_eval.results.names import number
from attr_eval.results.tasks import Results
from attr_eval.stimuli.design import COLORS
from attr_eval.stimuli.table import ImageSet

SHOWN_ON = {"patch-color": "patches", "object-color": "objects"}
SECTORS = 10
AGREEMENT = Quantity(name="agreement")


class SurveyLabels(Labels):
    """`bins` has the survey's answers for each image."""

    def __init__(self, source: ImageSet, bins: Sequence[Bin]) -> None:
        super().__init__(source)
        by_color = {each.color: each for each in bins}
        self.bins = [by_color[image.label("paint")] for image in self.images]


class Naming(Experiment):
    name = "naming"
    title = "Color naming"
    description = "Does a model give a color the name that people give it?"
    attributes = tuple(SHOWN_ON)
    seeds = (0,)  # Nothing is drawn.

    def tasks(self, harness: Harness) -> list[Task]:
        if harness.options.color_survey:
            _bins(harness)  # A wrong file is refused before any model is loaded.
        return [
            self.task(model, attribute, BY_TEXT, images)
            for model in filter(harness.reads_text, harness.specs)
            for attribute, images in SHOWN_ON.items()
        ]

    def labels(self, task: Task, harness: Harness) -> Labels:
        stimuli, bins = harness.stimuli, _bins(harness)

        def make() -> ImageSet:
            things = OBJECTS if task.images == "objects" else [PATCH]
            return images_of(_labels_by_color(bins), things, stimuli.progress)

        return stimuli.subset(
            task.images, lambda: SurveyLabels(stimuli.images(task.images, make), bins)
        )

    def trials(self, case: Case, labels: Labels) -> Trials:
        """The target is the word that most people gave."""
        assert isinstance(labels, SurveyLabels)
        hue, lightness, chroma, _, shares = map(np.array, zip(*labels.bins, strict=True))
        words = np.argsort(-shares, axis=1, kind="stable")
        things, of = np.unique([it.label("thing") for it in labels.images], return_inverse=True)
        nouns = ["" if thing == PATCH else thing for thing in things.tolist()]
        return Trials(
            labels=labels,
            attribute="color",
            probes=Images(),
            candidates=Prompts([(word, noun) for noun in nouns for word in COLORS]),
            probe=np.arange(labels.count),
            choices=of[:, None] * len(COLORS) + words,
            values=words,
            value_names=COLORS,
            class_code=labels.codes["class"],
            chance=np.full(labels.count, 1 / len(COLORS)),
            columns={"hue": hue, "lightness": lightness, "chroma": chroma}
            | {f"people_{word}": shares[:, at] for at, word in enumerate(COLORS)},
        )

    def metric(self, task: Task) -> Agreement:
        return Agreement()

    def place(self, task: Task) -> Place:
        return Place(self.name, self.title, f"on {task.images}", self.description)

    def charts(self, exhibit: Exhibit, results: Results) -> Iterator[Chart]:
        if exhibit.measured:
            yield color_map(exhibit)
        yield from super().charts(exhibit, results)

    def findings(self, results: Results) -> Iterator[str]:
        for result in results.measured:
            if result.task.experiment == self.name and (pooled := result.pooled):
                yield (
                    f"On {result.task.images}, {number(pooled.value)}% of people give the color "
                    f"name that {result.name} gives; the ceiling is "
                    f"{number(pooled.parts['ceiling'].value)}%."
                )

    def remarks(self, results: Results) -> Iterator[str]:
        yield (
            "People's color names are from Randall Munroe's xkcd color survey, as binned by Heer "
            "and Stone (2012). They named flat patches on their own screens, and the answers say "
            "nothing about age. The naming intervals are over sectors of hue."
        )


@dataclass(frozen=True)
class Agreement:
    def measure(self, trials: Trials, scores: Floats) -> Measurement:
        people = np.column_stack([trials.columns[f"people_{word}"] for word in COLORS])
        model = np.empty_like(people)
        np.put_along_axis(model, trials.values, credit(scores), axis=1)

        def mean(shares: Uniform, **more: object) -> Measurement:
            sectors = class_means(trials, 100 * shares, np.ones(len(trials)))
            return mean_over_classes(sectors, metric=AGREEMENT, trials=len(trials), **more)

        return mean(
            (model * people).sum(axis=1),
            # The model's own words, dealt out blindly: always saying "green" beats one in nine.
            chance=rounded(100 * model.mean(axis=0) @ people.mean(axis=0)),
            parts={"ceiling": mean(people.max(axis=1))},
            details={name: trials.columns[name].tolist() for name in ("hue", "lightness", "chroma")}
            | {"words": list(COLORS)}
            | {"people": people.argmax(axis=1).tolist(), "model": model.argmax(axis=1).tolist()},
        )


def _bins(harness: Harness) -> list[Bin]:
    return harness.once("survey", lambda: chosen_bins(survey_file(harness.options.color_survey)))


def _labels_by_color(bins: Sequence[Bin]) -> dict[str, dict[str, str]]:
    """Sectors of hue stand for classes. They hold equally many bins, so all bins count the same."""
    return {
        each.color: {
            "class": f"hue {sector[0].hue:03.0f}–{sector[-1].hue:03.0f}",
            "color": COLORS[np.argmax(each.shares)],
        }
        for sector in batched(bins, len(bins) // SECTORS, strict=True)
        for each in sector
    }
