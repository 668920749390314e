"""Show the cache, or prune it."""

import re
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from attr_eval.errors import OptionError, unknown
from attr_eval.report.markup import Table
from attr_eval.storage.cache import LABEL_FILE, Area, cache_root
from attr_eval.storage.checked import read_checked
from attr_eval.storage.digests import DIGEST_LENGTH
from attr_eval.storage.files import remove, statuses, writing

# Locks are left alone: they are empty, and a run may be holding one.
AREAS: dict[Area, str] = {
    "embeddings": "an entry for each set of weights",
    "graphs": "models converted for the CPU",
    "images": "rendered classes",
    "downloads": "datasets, and weights from outside the hub",
    "audits": "the audit's measurements",
    "probes": "the scores of fitted probes",
    "figures": "drawn figures",
    "digests": "remembered digests of files",
}
OUR_NAMES = re.compile(rf"\.?[0-9a-f]{{{DIGEST_LENGTH}}}")
DAY = 86_400


@dataclass(frozen=True)
class Entry:
    path: Path
    size: int
    written: float


def main(arguments: Namespace) -> int:
    if arguments.prune is not None:
        _prune(arguments.prune or list(AREAS), arguments.older_than)
    rows = []
    for area, meaning in AREAS.items():
        entries = _entries(area)
        rows.append([area, f"{len(entries):,}", _megabytes(entries), meaning])
        for entry in entries:
            if label := read_checked(entry.path / LABEL_FILE):
                rows.append(["", "", _megabytes([entry]), f"  {label}"])
    print(f"Cache: {cache_root()}")
    print(*Table(["area", "entries", "MB", ""], rows, numeric={1, 2}).as_lines(), sep="\n")
    return 0


def _prune(areas: list[str], days: float) -> None:
    for area in areas:
        if area not in AREAS:
            raise OptionError(unknown("area", area, AREAS))
    cutoff = time.time() - days * DAY
    old = [entry for area in areas for entry in _entries(area) if entry.written <= cutoff]
    for entry in old:
        with writing(entry.path):
            remove(entry.path)
    print(f"Removed {len(old):,} entries, {_megabytes(old)} MB.")


def _entries(area: str) -> list[Entry]:
    """Only what attr_eval itself named. Links are neither followed nor counted."""
    entries = []
    for path in sorted((cache_root() / area).glob("*")):
        if OUR_NAMES.match(path.name) and not path.is_symlink() and (files := [*statuses(path)]):
            size, written = sum(f.st_size for f in files), max(f.st_mtime for f in files)
            entries.append(Entry(path, size, written))
    return entries


def _megabytes(entries: list[Entry]) -> str:
    return f"{sum(entry.size for entry in entries) / 1e6:,.1f}"
