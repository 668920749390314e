"""Check that a model could not pass one attribute's test by seeing another."""

import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.audit.colors import median_point, point_of
from attr_eval.stimuli.audit.measured import MeasuredImage, MeasuredSet, grouped
from attr_eval.stimuli.audit.measuring import Measures

# Cramér's V: by Cohen's convention, a medium association. A few missing images stay far below it.
MAX_ASSOCIATION = 0.3


class Feature(NamedTuple):
    """Something to be seen in the pixels, which only some attributes may change."""

    name: str
    varies_with: tuple[str, ...]
    point: Callable[[Measures], Sequence[float]]
    max_shift: float


FEATURES = (
    # A tenth: a quarter of the step from a medium to a large built-in object.
    Feature("extent", ("size",), lambda measures: [math.log(measures.extent)], math.log(1.1)),
    # The same step, squared. Bumps stand out from an outline, and so add to the area within it.
    Feature("area", ("size", "texture"), lambda m: [math.log(m.area)], 2 * math.log(1.1)),
    # Highlights alone make one built-in color up to 1.75 times as rough as another. A small object
    # packs the same detail into fewer pixels.
    Feature("roughness", ("texture", "size"), lambda m: [math.log(m.roughness)], math.log(2)),
    # Half the way from red to orange.
    Feature("hue", ("color",), lambda measures: point_of(measures.color), 0.2),
)


def leaks(measured: MeasuredSet) -> Iterator[str]:
    if not measured.attributes:
        raise NotMeasurable("The images have no labels but their class.")
    # Trials never cross classes, so each class is judged on its own.
    for (name,), members in grouped(measured.images, ["class"]).items():
        for first, second in itertools.combinations(measured.attributes, 2):
            pairs = [(each.labels[first], each.labels[second]) for each in members]
            if (strength := _association(list(filter(all, pairs)))) > MAX_ASSOCIATION:
                yield f"In {name}, {second} predicts {first} (Cramér's V is {strength:.2f})."
    for (name,), members in grouped(measured.segmented, ["class"]).items():
        for attribute in measured.attributes:
            labelled = [each for each in members if each.labels[attribute]]
            groups = grouped(labelled, measured.columns_but(attribute)).values()
            matched = [group for group in groups if len(group) > 1]
            for feature in FEATURES:
                if attribute not in feature.varies_with and (
                    fault := _shift(matched, attribute, feature)
                ):
                    yield f"In {name}, {feature.name} differs by {attribute}: {fault}."


def _association(pairs: Sequence[tuple[str, str]]) -> float:
    """Cramér's V: 0 if two labels are independent, 1 if either settles the other."""
    firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    if (freedom := min(len(firsts), len(seconds)) - 1) < 1:
        return 0
    total = sum(
        n * n / (firsts[one] * seconds[other]) for (one, other), n in Counter(pairs).items()
    )
    return math.sqrt(max(0, total - 1) / freedom)


def _shift(matched: Sequence[Sequence[MeasuredImage]], attribute: str, feature: Feature) -> str:
    """Say which two values look most unlike among images whose other labels agree, if too much."""
    offsets: dict[str, list[list[float]]] = defaultdict(list)
    for group in matched:
        points = [feature.point(each.measures) for each in group]
        middle = median_point(points)
        for each, point in zip(group, points, strict=True):
            offsets[each.labels[attribute]].append(
                list(map(operator.sub, point, middle, strict=False))
            )
    # Medians, so that one odd image is left to the other checks.
    shifts = {value: median_point(found) for value, found in sorted(offsets.items())}
    if len(shifts) < 2:
        return ""
    odd = max(shifts, key=lambda value: math.hypot(*shifts[value]))
    other = max(shifts, key=lambda value: math.dist(shifts[odd], shifts[value]))
    if math.dist(shifts[odd], shifts[other]) <= feature.max_shift:
        return ""
    return f"its {odd} images are unlike its {other} ones"
