"""The images with their measures, and ways to group and name them."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from attr_eval.errors import NotMeasurable
from attr_eval.progress import Progress
from attr_eval.stimuli.audit.measuring import Measures, Rgb
from attr_eval.stimuli.audit.rules import Rules, rules_of
from attr_eval.stimuli.audit.store import measure_all
from attr_eval.stimuli.pixels import BACKGROUND_TOLERANCE
from attr_eval.stimuli.rendering.settings import rgb
from attr_eval.stimuli.table import ImageSet

MAX_NAMED = 12
# An object may be cut by one side of the frame, which takes a quarter of the border. A scene, a
# gradient or a table top takes more, or reaches two corners.
MAX_BORDER, MAX_CORNERS = 0.5, 1
# An object that is enlarged to fill its bin may take any part of the border, but not all pixels.
MAX_SHARE = 0.98


class Specimen(NamedTuple):
    name: str
    labels: defaultdict[str, str]  # "" in a column where it has no value.
    measures: Measures


@dataclass(frozen=True)
class Evidence:
    specimens: list[Specimen]
    attributes: tuple[str, ...]
    rules: Rules

    @cached_property
    def background(self) -> Rgb:
        """The promised background, or else the one that most images have."""
        found = (each.measures.background for each in self.specimens)
        return self.rules.background or rgb(statistics.mode(found))

    @cached_property
    def on_plain(self) -> list[Specimen]:
        return [each for each in self.specimens if not self.background_fault(each)]

    @cached_property
    def legible(self) -> list[Specimen]:
        """Those whose object can be told from its background. No other's measures mean much."""
        return [each for each in self.on_plain if each.measures.extent]

    def background_fault(self, specimen: Specimen) -> str:
        measures = specimen.measures
        if self.rules.by_bins and (self.rules.paints or specimen.labels["size"] == "large"):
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

    def labelled(self, attribute: str) -> list[Specimen]:
        """The legible images with a value of the attribute. Without any, a check is skipped."""
        if attribute not in self.attributes:
            raise NotMeasurable(f"The images have no {attribute} labels.")
        if not (found := [each for each in self.legible if each.labels[attribute]]):
            raise NotMeasurable(f"No image with a {attribute} label has an object on plain ground.")
        return found

    def columns_but(self, *left_out: str) -> list[str]:
        return [name for name in ("class", *self.attributes, "variant") if name not in left_out]


def gather_evidence(images: ImageSet, progress: Progress) -> Evidence:
    rules = rules_of(images)
    measures = measure_all(images.images, rules.background, progress)
    specimens = [
        Specimen(image.name, defaultdict(str, image.labels), measures[image.digest])
        for image in sorted(images.images, key=lambda image: (image.name, image.digest))
    ]
    return Evidence(specimens, images.attributes, rules)


def grouped(
    specimens: Iterable[Specimen], columns: Sequence[str]
) -> dict[tuple[str, ...], list[Specimen]]:
    groups = defaultdict(list)
    for each in specimens:
        groups[tuple(map(each.labels.__getitem__, columns))].append(each)
    return dict(groups)


def some(names: Iterable[str], count: int) -> str:
    """List the first few of `count` names."""
    rest = f" and {count - MAX_NAMED:,} more" if count > MAX_NAMED else ""
    return ", ".join(islice(names, MAX_NAMED)) + rest


def names_of(specimens: Sequence[Specimen]) -> str:
    return some((each.name for each in specimens), len(specimens))
