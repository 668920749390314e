"""Check the files that a table of labels names, and report all that is wrong at once."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import PIL

from attr_eval.errors import StimulusError, listed
from attr_eval.machine.threads import map_in_threads
from attr_eval.stimuli.design import ATTRIBUTES, MIN_CLASSES
from attr_eval.stimuli.pixels import DECODER_VERSION, decode_image, read_bytes
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.digests import DigestMemory, digest_of_bytes

FILES_PER_TASK = 32


class ImageRow(NamedTuple):
    number: int  # In its table, or 0 if it has none.
    name: str
    location: str
    labels: dict[str, str]


def check_images(
    source: Path, rows: Iterable[ImageRow], problems: Sequence[tuple[int, str]], *, pad: bool
) -> tuple[LabelledImage, ...]:
    """Decode and digest every file. `problems` are those found so far, by row number."""
    memory = DigestMemory(f"pictures {DECODER_VERSION} {PIL.__version__} {source.absolute()}")
    problems = list(problems)

    def check(batch: Sequence[ImageRow]) -> list[LabelledImage]:
        images = []
        for number, name, location, labels in batch:
            try:
                digest, picture, form = memory.digest(location, _identify).split(":")
            except OSError as error:
                problems.append((number, f"{location} cannot be read: {error.strerror}"))
            except StimulusError as error:
                problems.append((number, str(error)))
            else:
                padded = pad and form != "square"
                images.append(LabelledImage(name, location, digest, labels, picture, padded))
        return images

    batches = map_in_threads(check, itertools.batched(rows, FILES_PER_TASK, strict=False))
    images = tuple(itertools.chain.from_iterable(batches))
    memory.save()
    if problems:
        lines = [f"row {row}: {text}" if row else text for row, text in sorted(problems)]
        raise StimulusError(f"Fix or remove these in {source}, then run again:\n{listed(lines)}")
    return images


def _identify(path: Path) -> str:
    content = read_bytes(path)
    image = decode_image(content, str(path))  # At full size, or near copies would look the same.
    picture = digest_of_bytes(b"%d %d " % image.size + image.tobytes())
    form = "square" if image.width == image.height else "oblong"
    return f"{digest_of_bytes(content)}:{picture}:{form}"


def own_images(
    source: Path,
    rows: Sequence[ImageRow],
    problems: Sequence[tuple[int, str]],
    further_attributes: Sequence[str],
    *,
    pad: bool,
) -> ImageSet:
    """A user's images, once it is known that something can be tested with them."""
    values = defaultdict(set)
    for row in rows:
        for column in (*ATTRIBUTES, *further_attributes):
            if label := row.labels.get(column):
                values[row.labels["class"], column].add(label)
    filled = {column for _, column in values}
    lacking = [f"no image has a value of {name!r}" for name in {*further_attributes} - filled]
    classes = {row.labels["class"] for row in rows}
    if len(classes) < MIN_CLASSES and all(len(found) < 2 for found in values.values()):
        lacking.append(
            "no trial can be formed from the usable images: that takes a class with two values "
            f"of an attribute, or {MIN_CLASSES} classes"
        )
    columns = dict.fromkeys([*ATTRIBUTES, *further_attributes])
    return ImageSet(
        images=check_images(source, rows, [*problems, *((0, text) for text in lacking)], pad=pad),
        origin="own",
        attributes=tuple(column for column in columns if column in filled),
    )
