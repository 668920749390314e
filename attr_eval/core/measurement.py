"""What one case measured."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue, computed_field


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Quantity(Record):
    """What a metric measures. It is stored, so that a run can be compared without its code."""

    name: str
    unit: str = "%"
    better: Literal["higher", "lower", "neither"] = "higher"
    logarithmic: bool = False  # Whether changes are ratios, as those of a threshold are.
    joint: bool = False  # Whether a class's value depends on which other classes ran.

    def points(self, value: float) -> float:
        """On the scale of the regression rule, where a point is 1% of a logarithmic quantity."""
        return 100 * math.log(value) if self.logarithmic else value


ACCURACY = Quantity(name="accuracy")
PROMPT_SPREAD, KNOWN_CLASSES = "prompt_spread", "known_classes"  # Parts of a case by text.


class ValueResult(Record):
    """One value of the attribute. A margin is half the 95% interval over classes."""

    trials: int  # Those in which it was the target.
    accuracy: float | None  # None if it was only ever a distractor.
    margin: float | None
    predicted: float  # Its share of all the model's choices.
    predicted_margin: float | None


class Shown(Record):
    """One side of a comparison: an image, a prototype or a prompt."""

    caption: str
    images: list[str] = []  # Digests, which name the run's thumbnails.


class ErrorExample(Record):
    probe: Shown
    candidates: list[Shown]  # The target first.
    similarities: list[float]


class Measurement(Record):
    metric: Quantity = ACCURACY
    value: float | None  # None where there is none, as for a threshold that is never reached.
    margin: float | None = None  # Half the 95% interval over classes; None with a single class.
    bounds: tuple[float | None, float | None] | None = None  # An interval that is not symmetric.
    chance: float | None = None
    trials: int
    per_class: dict[str, float]
    per_value: dict[str, ValueResult] = {}
    confusion: dict[str, dict[str, float]] = {}  # Target, then choice, to its trials; no zeros.
    parts: dict[str, Measurement] = {}  # Further metrics of the same trials, by name.
    details: dict[str, JsonValue] = {}  # What the experiment's own figure needs.
    drawn: list[Shown] = []  # Images in that figure. They get thumbnails,
    pictures: list[Shown] = []  # and so do these, which the page shows beside the result.
    left_out: dict[str, int] = {}  # What gave no trials, counted by reason.
    unknown_words: list[str] = []  # Words of the prompts that the model's vocabulary lacks.
    lost_trials: list[ErrorExample] = []  # A few, at the first seed only.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def accuracy(self) -> float | None:
        return self.value if self.metric.name == ACCURACY.name else None

    @property
    def interval(self) -> tuple[float | None, float | None] | None:
        return self.bounds or interval(self.value, self.margin, self.metric)

    @property
    def above_chance(self) -> bool | None:
        """Whether the whole interval is. None if there is none, or if more is not better."""
        if self.chance is None or not self.interval or self.metric.better != "higher":
            return None
        return round(self.interval[0] or 0, 3) > self.chance


def interval(
    middle: float | None, margin: float | None, metric: Quantity = ACCURACY
) -> tuple[float, float] | None:
    if middle is None or margin is None:
        return None
    low, high = middle - margin, middle + margin
    return (max(low, 0.0), min(high, 100.0)) if metric.unit == "%" else (low, high)
