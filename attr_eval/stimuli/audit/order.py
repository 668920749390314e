"""Checks on the attributes whose values have an order: size and texture."""

import itertools
import math
import re
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.audit.measured import MeasuredImage, MeasuredSet, grouped, names_of
from attr_eval.stimuli.design import SIZE_BINS

Quantity = Callable[[MeasuredImage], float]

SIZE_RANKS = {
    "tiny": 0, "xs": 0, "little": 1, "small": 1, "s": 1, "medium": 2, "m": 2,
    "big": 3, "large": 3, "l": 3, "huge": 4, "xl": 4,
}  # fmt: skip
TEXTURE_RANKS = {"smooth": 0, "bumpy": 1, "rough": 1, "textured": 1}
# A smaller step could be noise: one pixel is over 1% of a small object.
MIN_STEP = 1.03
# Framing is exact to about a hundredth of the frame, and each edge to a pixel.
EXTENT_TOLERANCE, EDGE_PIXELS = 0.02, 2


def extent(measured: MeasuredSet) -> Iterator[str]:
    images = measured.labelled("size")
    if measured.rules.by_bins:
        yield from _outside_bins(images)
    elif measured.rules.extents:
        yield from _off_extents(images, measured.rules.extents)
    else:
        ranks = _size_ranks(images)
        yield from _out_of_order(measured, "size", ranks, _extent_of, "larger")


def roughness(measured: MeasuredSet) -> Iterator[str]:
    return _out_of_order(measured, "texture", TEXTURE_RANKS, _roughness_of, "rougher")


def _extent_of(image: MeasuredImage) -> float:
    return image.measures.extent


def _roughness_of(image: MeasuredImage) -> float:
    return image.measures.roughness


def _outside_bins(images: Sequence[MeasuredImage]) -> Iterator[str]:
    for (name, size), members in grouped(images, ["class", "size"]).items():
        low, high = SIZE_BINS.get(size, (0, 1))
        if missed := [each for each in members if not low <= each.measures.share <= high]:
            shares = [each.measures.share for each in missed]
            span = " to ".join(dict.fromkeys(f"{end:.1%}" for end in (min(shares), max(shares))))
            yield (
                f"{name} misses the {size} bin ({low:.0%} to {high:.0%} of the pixels) in "
                f"{len(missed)} of {len(members)} images, with {span}: {names_of(missed)}."
            )


def _off_extents(images: Sequence[MeasuredImage], extents: Mapping[str, float]) -> Iterator[str]:
    for name, _, labels, measures in images:
        wanted = extents.get(labels["size"], measures.extent)
        if abs(measures.extent - wanted) > EXTENT_TOLERANCE + EDGE_PIXELS / measures.side:
            yield f"{name} spans {measures.extent:.0%} of the frame, not {wanted:.0%}."


def _size_ranks(images: Sequence[MeasuredImage]) -> Mapping[str, float]:
    """The order of size words, or of numbers in one unit; or else the one most images show."""
    groups = {size: members for (size,), members in grouped(images, ["size"]).items()}
    if groups.keys() <= SIZE_RANKS.keys():
        return SIZE_RANKS
    numbers = {size: n for size in groups if (n := re.fullmatch(r"(\d+(?:\.\d+)?) ?(\D*)", size))}
    if len(numbers) == len(groups) and len({number[2] for number in numbers.values()}) == 1:
        return {size: float(number[1]) for size, number in numbers.items()}
    return {size: statistics.median(map(_extent_of, held)) for size, held in groups.items()}


def _out_of_order(
    measured: MeasuredSet, attribute: str, ranks: Mapping[str, float], quantity: Quantity, more: str
) -> Iterator[str]:
    """Compare images that differ in the attribute alone; or, lacking those, a whole class."""
    ranked = [each for each in measured.labelled(attribute) if each.labels[attribute] in ranks]
    compared = False
    for members in grouped(ranked, ["class"]).values():
        usual = _usual_values(members, quantity)
        matched = grouped(members, measured.columns_but(attribute)).values()
        steps = [step for group in matched for step in _steps(group, attribute, ranks)]
        for lower, higher in steps or _steps(members, attribute, ranks):
            compared = True
            low, high = (statistics.median(map(quantity, side)) for side in (lower, higher))
            if high >= MIN_STEP * low:
                continue
            low_label, high_label = lower[0].labels[attribute], higher[0].labels[attribute]
            # The one that strays from the rest of its class is at fault, if they are in order.
            rose, fell = math.log(low / usual(lower[0])), math.log(usual(higher[0]) / high)
            if usual(higher[0]) < MIN_STEP * usual(lower[0]):
                yield f"{names_of(higher)}: no {more} than {names_of(lower)}."
            elif rose > fell:
                yield f"{names_of(lower)}: {low_label}, yet the {high_label} one is no {more}."
            else:
                yield f"{names_of(higher)}: {high_label}, yet no {more} than the {low_label} one."
    if not compared:
        raise NotMeasurable(f"No class has two {attribute} labels whose order is known.")


def _steps(
    images: Sequence[MeasuredImage], attribute: str, ranks: Mapping[str, float]
) -> list[tuple[list[MeasuredImage], list[MeasuredImage]]]:
    """The images of each rank, paired with those of the next."""
    by_rank: dict[float, list[MeasuredImage]] = {}
    for each in images:
        by_rank.setdefault(ranks[each.labels[attribute]], []).append(each)
    return list(itertools.pairwise(by_rank[rank] for rank in sorted(by_rank)))


def _usual_values(members: Sequence[MeasuredImage], quantity: Quantity) -> Quantity:
    """For an image, the median of those in its class that differ from it in color at most."""
    columns = ["size", "texture", "variant"]
    medians = {
        key: statistics.median(map(quantity, group))
        for key, group in grouped(members, columns).items()
    }
    return lambda image: medians[tuple(image.labels[column] for column in columns)]
