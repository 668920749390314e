"""Check each object's color against its label."""

import math
from collections.abc import Iterator, Sequence

from attr_eval.stimuli.audit.colors import MEANINGS, median_point, point_of, words_for
from attr_eval.stimuli.audit.measured import MeasuredImage, MeasuredSet, grouped

# Gloss and shade move one paint by less than this, and the next basic color lies further off.
MAX_DISTANCE = 0.42
MIN_IMAGES = 3  # Of two that differ, neither is the odd one.
NO_ONE_COLOR = ("multicolor", "multicolored")


def hue(measured: MeasuredSet) -> Iterator[str]:
    for (label,), members in grouped(measured.labelled("color"), ["color"]).items():
        if label in NO_ONE_COLOR:
            continue
        if label in MEANINGS:
            wrong = [each for each in members if label not in words_for(each.measures.color)]
            expected = label
        elif paint := measured.rules.colors.get(label):
            wrong = _far_from(point_of(paint), members)
            expected = f"{label} ({paint})"
        else:
            usual = median_point([point_of(each.measures.color) for each in members])
            wrong = _far_from(usual, members) if len(members) >= MIN_IMAGES else []
            expected = f"like the other {label} objects"
        for each in wrong:
            color = each.measures.color
            looks = " or ".join(dict.fromkeys(words_for(color))) or "another color"
            yield f"{each.name} looks {looks} ({color}), not {expected}."


def _far_from(point: Sequence[float], members: Sequence[MeasuredImage]) -> list[MeasuredImage]:
    return [m for m in members if math.dist(point, point_of(m.measures.color)) > MAX_DISTANCE]
