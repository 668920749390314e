"""Writes that either finish or leave nothing behind."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from attr_eval.errors import OptionError, StorageError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and explain a full or read-only disk."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another "
            "folder (ATTR_EVAL_CACHE moves the cache, --out the results)."
        ) from error


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a scratch path for a file or a folder, which becomes `path` if the block finishes."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with writing(path):
            yield partial
            if partial.is_dir() and path.exists():
                shutil.rmtree(path)
            partial.replace(path)
    finally:
        if partial.exists():
            remove(partial)


def write_atomically(path: Path, content: bytes | str) -> None:
    for last_try in (False, False, True):
        try:
            with atomically(path) as partial:
                partial.write_bytes(content.encode() if isinstance(content, str) else content)
            return
        except StorageError as error:
            # Pruning the cache can take the folder away in the middle of a write.
            if last_try or not isinstance(error.__cause__, FileNotFoundError):
                raise


def remove(path: Path) -> None:
    """Others may be removing it too, or writing in it. What they write meanwhile may stay."""

    def unless_raced(_function: object, _path: str, error: BaseException) -> None:
        if getattr(error, "errno", None) not in {errno.ENOENT, errno.ENOTEMPTY}:
            raise error

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, onexc=unless_raced)
    else:
        path.unlink(missing_ok=True)


def statuses(path: Path) -> Iterator[os.stat_result]:
    """Of `path` and all that is in it, but for what a running process has just taken away."""
    for file in (path, *path.rglob("*")):
        with suppress(FileNotFoundError):
            yield file.lstat()


def copy_files(source: Path, target: Path) -> None:
    """Copy a flat folder's files, if it has any."""
    for file in source.glob("[!.]*"):
        with writing(target / file.name):
            shutil.copyfile(file, target / file.name)


def require_unused(folder: Path) -> None:
    """Refuse an output folder that holds anything, so that earlier work is never overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OptionError(f"{folder} is already in use. Give --out a new or empty folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise OptionError(f"Cannot write in {nearest}. Give --out another folder.")
