"""Check from the pixels that each ladder varies its attribute, and no other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from attr_eval.stimuli.ladders.design import COPY_SIZE
from attr_eval.stimuli.table import LabelledImage

type Series = dict[str, NDArray[np.float64]]  # Each measure at each rung.

# How far a measure may stray along another's ladder: in CIELAB units, or as a ratio.
COLOR_DRIFT = 4.0
FORM_DRIFT = {"size": 1.06, "elongation": 1.08, "area": 1.08}
BUMPY_AREA = 1.35  # Bumps stand on the surface, so they thicken a thin part.
# What must change, since the ladder's own attribute does.
FOLLOWS = {"size": {"size", "area"}, "elongation": {"size", "elongation"}}
# Relief and highlights are read from single pixels, so neighboring rungs may swap.
NOISE = {"roughness": 0.1, "gloss": 0.1}


class Fault(NamedTuple):
    class_name: str
    attribute: str
    problem: str

    def __str__(self) -> str:
        return f"The {self.attribute} ladder of {self.class_name}: {self.problem}."


def faults_of(images: Iterable[LabelledImage]) -> list[Fault]:
    ladders = defaultdict(list)
    for image in images:
        ladders[tuple(map(image.label, ("class", "ladder", "matched", "variant")))].append(image)
    faults = []
    for (name, attribute, matched, _), rungs in ladders.items():
        rungs.sort(key=lambda image: float(image.label(attribute)))
        series = {
            column.removeprefix("measured "): np.array(
                [float(image.label(column) or "nan") for image in rungs]
            )
            for column in rungs[0].labels
            if column.startswith("measured ")
        }
        nominal = np.array([float(image.label(attribute)) for image in rungs])
        problems = _problems(attribute, matched, nominal, series)
        faults += [Fault(name, attribute, problem) for problem in problems]
    return list(dict.fromkeys(faults))


def _problems(
    attribute: str, matched: str, nominal: NDArray[np.float64], series: Series
) -> Iterator[str]:
    if np.isnan(series["area"]).any():
        yield "an image shows nothing"
        return
    series["hue"] = np.unwrap(series["hue"], period=360)
    rise = series[attribute][-1] - series[attribute][0]
    if rise <= 0 or np.diff(series[attribute]).min() <= -NOISE.get(attribute, 0) * rise:
        yield f"the measured {attribute} does not rise from rung to rung"

    # An angle of hue matters less near gray, so it is taken as an arc.
    arc = np.radians(series["hue"] - series["hue"][-1]) * series["saturation"]
    colors = {"hue": arc, "lightness": series["lightness"], "saturation": series["saturation"]}
    for name, values in colors.items():
        if name != attribute and np.ptp(values) > COLOR_DRIFT:
            yield f"its {name} strays by {np.ptp(values):.1f} CIELAB units"

    limits = {k: limit for k, limit in FORM_DRIFT.items() if k not in FOLLOWS.get(attribute, ())}
    if attribute == "roughness":
        limits["area"] = BUMPY_AREA
    if matched:  # The spread of the copies is left to chance.
        limits = {"area": limits["area"]}
        series["area"] = series["area"] / (nominal if matched == COPY_SIZE else 1)
    for name, limit in limits.items():
        if (ratio := series[name].max() / series[name].min()) > limit:
            yield f"its {name} strays by {ratio - 1:.0%}"
