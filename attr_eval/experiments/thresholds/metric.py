"""The step at which three trials in four are right."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from attr_eval.core.draws import Uniform
from attr_eval.core.measurement import Measurement, Quantity, Record, Shown
from attr_eval.core.scorers import credit
from attr_eval.core.trials import Floats, Trials
from attr_eval.experiments.thresholds.psychometric import Answers

POINTS, PAIRS = 10, 5  # In the figure.


class Details(Record):
    """The curve, as it is stored in a measurement's `details`."""

    reached: Literal["under", "within", "never"]  # Where 75% lies among the steps shown.
    finest: float
    coarsest: float
    midpoint: float  # With `slope`, the fitted curve. It is a threshold only within the steps.
    slope: float
    points: list[tuple[float, float]]  # Neighboring steps together: their mean, and percent right.
    pairs: list[float] = []  # The step of each pair of images in the measurement's `drawn`.


@dataclass(frozen=True)
class Threshold:
    """For two-choice trials with a column `step`."""

    unit: str

    def measure(self, trials: Trials, scores: Floats) -> Measurement:
        steps, right = trials.columns["step"], credit(scores)[:, 0]
        classes = np.array(trials.labels.values["class"])[trials.class_code]
        weights = np.ones(len(trials)) if trials.weights is None else trials.weights
        whole = self.of_answers(steps, right, classes, weights)

        matched = trials.columns.get("matched", np.full(len(trials), ""))
        parts = {
            f"same {kind}": self.of_answers(
                steps[among], right[among], classes[among], weights[among]
            ).model_copy(update={"details": {}})
            for kind in np.unique(matched[matched != ""]).tolist()
            for among in [matched == kind]
        }
        wanted = np.geomspace(steps.min(), steps.max(), PAIRS).tolist()
        strip = list(dict.fromkeys(_trial_nearest(trials, step) for step in wanted))
        at = _trial_nearest(trials, whole.value or steps.max())
        first, second = _pair(trials, at)
        found = {
            "parts": parts,
            "details": whole.details | {"pairs": steps[strip].tolist()},
            "drawn": [Shown(caption="", images=_pair(trials, each)) for each in strip],
            "pictures": [
                Shown(
                    caption="the nearest step" if whole.value else "the coarsest", images=[first]
                ),
                Shown(caption=f"{steps[at]:.4g} {self.unit}", images=[second]),
            ],
        }
        return whole.model_copy(update=found)

    def of_answers(
        self,
        steps: Uniform,
        right: Uniform,
        classes: np.ndarray,
        weights: Uniform | None = None,
        people: np.ndarray | None = None,
    ) -> Measurement:
        """A value for each trial. The interval is over classes, or else over `people`.

        Nothing outside the steps shown is reported. A threshold under the finest step is given as
        that step, and an end of the interval that lies outside is None.
        """
        by_class = Answers.count(steps, right, classes, weights)
        answers = by_class if people is None else Answers.count(steps, right, people)
        curve, finest, coarsest = answers.fit(), answers.steps[0], answers.steps[-1]

        def clipped(step: float) -> float:
            return float(f"{np.clip(step, finest, coarsest):.5g}")

        bounds = None
        if interval := answers.interval():
            low, high = min(interval[0], curve.threshold), max(interval[1], curve.threshold)
            bounds = (
                clipped(low) if low >= finest else None,
                clipped(high) if high <= coarsest else None,
            )
        never, under = curve.threshold > coarsest, curve.threshold < finest
        details = Details(
            reached="never" if never else "under" if under else "within",
            finest=finest,
            coarsest=coarsest,
            midpoint=float(f"{curve.threshold:.5g}"),
            slope=round(curve.slope, 4),
            points=_points(answers),
        )
        return Measurement(
            metric=Quantity(name="threshold", unit=self.unit, better="lower", logarithmic=True),
            value=None if never else clipped(curve.threshold),
            bounds=bounds,
            trials=len(steps),
            per_class={
                str(name): clipped(by_class.of_group(row).fit().threshold)
                for row, name in enumerate(np.unique(classes))
            },
            details=details.model_dump(mode="json"),
        )


def _points(answers: Answers) -> list[tuple[float, float]]:
    logs, right = np.log(answers.steps), answers.right.sum(axis=0)
    shown = right + answers.wrong.sum(axis=0)
    bins = np.digitize(logs, np.linspace(logs[0], logs[-1], POINTS + 1)[1:-1])
    weight, step, share = (np.bincount(bins, each) for each in (shown, shown * logs, right))
    return [
        (float(f"{np.exp(step[at] / weight[at]):.4g}"), round(100 * share[at] / weight[at], 2))
        for at in np.flatnonzero(weight)
    ]


def _trial_nearest(trials: Trials, step: float) -> int:
    return int(np.abs(np.log(trials.columns["step"] / step)).argmin())


def _pair(trials: Trials, at: int) -> list[str]:
    """A trial's candidates, the lower rung first."""
    images = [trials.labels.images[row] for row in trials.choices[at]]
    images.sort(key=lambda image: float(image.label(trials.attribute)))
    return [image.digest for image in images]
