"""Where cached things live, and the locks that let processes share them."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Literal

import platformdirs
lazy from filelock import FileLock, Timeout

from attr_eval.storage.files import writing

Area = Literal[
    "audits", "digests", "downloads", "embeddings", "figures", "graphs", "images", "locks", "probes"
]
LABEL_FILE = "label.json"  # In an entry's folder: what `attr-eval cache` calls it.


def cache_root() -> Path:
    chosen = os.environ.get("ATTR_EVAL_CACHE")
    base = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("attr_eval")
    # A folder of our own, so that pruning is safe even if the variable names a shared one.
    return base.absolute() / "attr_eval-v1"


def cache_path(area: Area, name: str) -> Path:
    return cache_root() / area / name


@contextmanager
def locked(name: str, folder: Path | None = None) -> Iterator[None]:
    """Wait for a lock shared by all users of the cache, or of `folder`. A kill frees it."""

    path = folder / f"{name}.lock" if folder else cache_path("locks", f"{name}.lock")
    lock = FileLock(path)
    with writing(path):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def first_free_number(name: str) -> int:
    """Take the lowest number that no living process holds under this name, until this one ends."""
    for number in count():
        path = cache_path("locks", f"{name}-{number}.lock")
        lock = FileLock(path, blocking=False, thread_local=False)
        with writing(path), suppress(Timeout):
            lock.acquire()
            atexit.register(lock.release)  # This also keeps the lock from being collected.
            break
    return number
