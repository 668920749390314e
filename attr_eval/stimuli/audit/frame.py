"""Checks on what surrounds the object."""

from collections.abc import Iterator

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.audit.evidence import Evidence, Specimen
from attr_eval.stimuli.audit.rules import Rules

# The outermost pixel, and the half pixel over which an edge is smoothed.
MIN_MARGIN = 1.5


def background(evidence: Evidence) -> Iterator[str]:
    for each in evidence.specimens:
        if fault := evidence.background_fault(each):
            yield f"{each.name} {fault}."
        elif not each.measures.extent:
            yield f"{each.name} shows nothing but background."


def cropping(evidence: Evidence) -> Iterator[str]:
    if not evidence.legible:
        raise NotMeasurable("No image has an object on plain ground.")
    for each in evidence.legible:
        if each.measures.touches and not _may_touch(each, evidence.rules):
            yield f"{each.name} runs into the frame."


def _may_touch(specimen: Specimen, rules: Rules) -> bool:
    size = specimen.labels["size"]
    if size in rules.extents:
        return (1 - rules.extents[size]) / 2 * specimen.measures.side < MIN_MARGIN
    return rules.by_bins and size == "large"
