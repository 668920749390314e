"""Check each object's color against its label."""

import math
import statistics
from collections.abc import Iterator, Sequence

from attr_eval.stimuli.audit.colors import MEANINGS, point_of, words_for
from attr_eval.stimuli.audit.evidence import Evidence, Specimen, grouped

# Gloss and shade move one paint by less than this, and the next basic color lies further off.
MAX_DISTANCE = 0.42
MIN_PEERS = 3  # Of two that differ, neither is the odd one.
NO_ONE_COLOR = ("multicolor", "multicolored")


def hue(evidence: Evidence) -> Iterator[str]:
    for (label,), members in grouped(evidence.labelled("color"), ["color"]).items():
        if label in NO_ONE_COLOR:
            continue
        if label in MEANINGS:
            wrong = [each for each in members if label not in words_for(each.measures.color)]
            expected = label
        elif paint := evidence.rules.paints.get(label):
            wrong = _far_from(point_of(paint), members)
            expected = f"{label} ({paint})"
        else:
            wrong = _far_from(middle_point(members), members) if len(members) >= MIN_PEERS else []
            expected = f"like the other {label} objects"
        for each in wrong:
            color = each.measures.color
            looks = " or ".join(dict.fromkeys(words_for(color))) or "another color"
            yield f"{each.name} looks {looks} ({color}), not {expected}."


def middle_point(specimens: Sequence[Specimen]) -> list[float]:
    points = (point_of(each.measures.color) for each in specimens)
    return [statistics.median(axis) for axis in zip(*points, strict=True)]


def _far_from(point: Sequence[float], members: Sequence[Specimen]) -> list[Specimen]:
    return [m for m in members if math.dist(point, point_of(m.measures.color)) > MAX_DISTANCE]
