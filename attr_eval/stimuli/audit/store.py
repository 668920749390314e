"""Measure each image once, and keep the numbers under the digest of its bytes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import PIL

from attr_eval.errors import StimulusError, StorageError
from attr_eval.machine.threads import map_in_threads
from attr_eval.progress import Progress
from attr_eval.stimuli import pixels
from attr_eval.stimuli.audit import measuring
from attr_eval.stimuli.audit.measuring import LONGEST_SIDE, Measures, measure
from attr_eval.stimuli.pixels import Rgb
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.cache import cache_path
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, read_digest

LABEL = "Measuring images"


def measure_all(
    images: Sequence[LabelledImage], background: Rgb | None, progress: Progress
) -> dict[str, Measures]:
    """The measures by digest. They are kept in 256 files, by the digest's first two digits."""
    code = [read_digest(Path(str(module.__file__))) for module in (measuring, pixels)]
    method = digest_of([background, code, PIL.__version__])
    shards: dict[str, dict[str, LabelledImage]] = defaultdict(dict)
    for image in images:
        shards[image.digest[:2]][image.digest] = image

    found: dict[str, Measures] = {}
    missing: dict[Path, list[LabelledImage]] = defaultdict(list)
    for prefix, members in shards.items():
        path = cache_path("audits", f"{method}-{prefix}.json")
        stored = read_checked(path) or {}
        for digest, image in members.items():
            if digest in stored:
                found[digest] = Measures(*stored[digest])
            else:
                missing[path].append(image)

    def fill(path: Path) -> dict[str, Measures]:
        fresh = {image.digest: _measure_file(image, background) for image in missing[path]}
        # No lock: if two audits write at once, one's entries are only measured again later.
        with suppress(StorageError):  # A read-only cache costs time, and nothing else.
            write_checked(path, (read_checked(path) or {}) | fresh)
        return fresh

    total = sum(map(len, shards.values()))
    progress(LABEL, len(found), total)
    for fresh in map_in_threads(fill, missing):
        found |= fresh
        progress(LABEL, len(found), total)
    return found


def _measure_file(image: LabelledImage, background: Rgb | None) -> Measures:
    content = pixels.read_bytes(image.path)
    if digest_of_bytes(content) != image.digest:
        raise StimulusError(f"{image.name} changed while it was being audited. Run again.")
    return measure(pixels.decode_image(content, image.name, at_least=LONGEST_SIDE), background)
