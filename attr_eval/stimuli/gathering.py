"""Check the files that a table of labels names, and report all that is wrong at once."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from attr_eval.errors import StimulusError, listed
from attr_eval.machine.threads import map_in_threads
from attr_eval.stimuli.pixels import decode_image, read_bytes
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import DigestMemory, digest_of_bytes

FILES_PER_TASK = 32


class Entry(NamedTuple):
    row: int
    name: str
    location: str
    labels: dict[str, str]


def gather(
    table: Path, entries: Sequence[Entry], problems: Sequence[tuple[int, str]]
) -> tuple[LabelledImage, ...]:
    """Digest every file. `problems` are those found so far, by row; row 0 is the whole table."""
    memory = DigestMemory(f"decoded {table.absolute()}")
    problems = list(problems)

    def check(start: int) -> list[LabelledImage]:
        images = []
        for row, name, location, labels in entries[start : start + FILES_PER_TASK]:
            try:
                digest = memory.digest(location, _digest_if_whole)
                images.append(LabelledImage(name, location, digest, labels))
            except OSError as error:
                problems.append((row, f"{location} cannot be read: {error.strerror}"))
            except StimulusError as error:
                problems.append((row, str(error)))
        return images

    batches = map_in_threads(check, range(0, len(entries), FILES_PER_TASK))
    images = tuple(image for batch in batches for image in batch)
    memory.save()
    if problems:
        lines = [f"row {row}: {text}" if row else text for row, text in sorted(problems)]
        raise StimulusError(f"Fix or remove these in {table}, then run again:\n{listed(lines)}")
    return images


def _digest_if_whole(path: Path) -> str:
    content = read_bytes(path)
    decode_image(content, str(path), at_least=1)
    return digest_of_bytes(content)
