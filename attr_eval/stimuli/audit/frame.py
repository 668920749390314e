"""Checks on what surrounds the object."""

from collections.abc import Iterator

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.audit.measured import MeasuredImage, MeasuredSet
from attr_eval.stimuli.audit.rules import Rules

# The outermost pixel, and the half pixel over which an edge is smoothed.
MIN_MARGIN = 1.5


def background(measured: MeasuredSet) -> Iterator[str]:
    for each in measured.images:
        if fault := measured.background_fault(each):
            yield f"{each.name} {fault}."
        elif not each.measures.extent:
            yield f"{each.name} shows nothing but background."


def cropping(measured: MeasuredSet) -> Iterator[str]:
    if not measured.segmented:
        raise NotMeasurable("No image has an object on plain ground.")
    for each in measured.segmented:
        if each.measures.touches and not _may_touch(each, measured.rules):
            yield f"{each.name} runs into the frame."


def _may_touch(image: MeasuredImage, rules: Rules) -> bool:
    size = image.labels["size"]
    if size in rules.extents:
        return (1 - rules.extents[size]) / 2 * image.measures.side < MIN_MARGIN
    return rules.by_bins and size == "large"
