"""The images with their measures, and ways to group and name them."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from attr_eval.errors import NotMeasurable, first_few
from attr_eval.progress import Progress
from attr_eval.stimuli.audit.measuring import Measures
from attr_eval.stimuli.audit.rules import Rules, rules_of
from attr_eval.stimuli.audit.store import measure_all
from attr_eval.stimuli.pixels import BACKGROUND_TOLERANCE, Rgb
from attr_eval.stimuli.rendering.settings import rgb
from attr_eval.stimuli.table import ImageSet

# An object may be cut by one side of the frame, which takes a quarter of the border. A scene, a
# gradient or a table top takes more, or reaches two corners.
MAX_BORDER, MAX_CORNERS = 0.5, 1
# An object that is enlarged to fill its bin may take any part of the border, but not all pixels.
MAX_SHARE = 0.98


class MeasuredImage(NamedTuple):
    name: str
    picture: str
    labels: defaultdict[str, str]  # "" in a column where it has no value.
    measures: Measures


@dataclass(frozen=True)
class MeasuredSet:
    images: list[MeasuredImage]
    attributes: tuple[str, ...]
    rules: Rules

    @cached_property
    def background(self) -> Rgb:
        """The promised background, or else the one that most images have."""
        found = (each.measures.background for each in self.images)
        return self.rules.background or rgb(statistics.mode(found))

    @cached_property
    def on_plain(self) -> list[MeasuredImage]:
        return [each for each in self.images if not self.background_fault(each)]

    @cached_property
    def segmented(self) -> list[MeasuredImage]:
        """Those whose object can be told from its background. No other's measures mean much."""
        return [each for each in self.on_plain if each.measures.extent]

    def background_fault(self, image: MeasuredImage) -> str:
        measures = image.measures
        if self.rules.by_bins and (self.rules.colors or image.labels["size"] == "large"):
            busy = measures.share > MAX_SHARE
        else:
            busy = measures.border > MAX_BORDER or measures.corners > MAX_CORNERS
        if busy:
            return f"has no plain background: {measures.border:.0%} of its border is another color"
        if not self.rules.background:
            pairs = zip(bytes.fromhex(measures.background[1:]), self.background, strict=True)
            if any(abs(one - other) > BACKGROUND_TOLERANCE for one, other in pairs):
                return f"has a background of {measures.background}, unlike the other images"
        return ""

    def labelled(self, attribute: str) -> list[MeasuredImage]:
        """The segmented images with a value of the attribute. Without any, a check is skipped."""
        if attribute not in self.attributes:
            raise NotMeasurable(f"The images have no {attribute} labels.")
        if not (found := [each for each in self.segmented if each.labels[attribute]]):
            raise NotMeasurable(f"No image with a {attribute} label has an object on plain ground.")
        return found

    def columns_but(self, *left_out: str) -> list[str]:
        return [name for name in ("class", *self.attributes, "variant") if name not in left_out]


def measure_set(images: ImageSet, progress: Progress) -> MeasuredSet:
    rules = rules_of(images)
    measures = measure_all(images.images, rules.background, progress)
    found = [
        MeasuredImage(
            image.name,
            image.picture or image.digest,
            defaultdict(str, image.labels),
            measures[image.digest],
        )
        for image in sorted(images.images, key=lambda image: (image.name, image.digest))
    ]
    return MeasuredSet(found, images.attributes, rules)


def grouped(
    images: Iterable[MeasuredImage], columns: Sequence[str]
) -> dict[tuple[str, ...], list[MeasuredImage]]:
    groups = defaultdict(list)
    for each in images:
        groups[tuple(map(each.labels.__getitem__, columns))].append(each)
    return dict(groups)


def names_of(images: Sequence[MeasuredImage]) -> str:
    return first_few(each.name for each in images)
