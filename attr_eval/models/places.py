"""Where a model's files can be: in a folder, or in a repository on the Hugging Face hub."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

lazy from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    list_repo_refs,
)

from attr_eval.errors import ModelError, NotMeasurable, StorageError
from attr_eval.machine.failures import summary
from attr_eval.machine.telemetry import without_hub_telemetry
from attr_eval.models.spec import ModelSpec
from attr_eval.storage.digests import digest_of
from attr_eval.storage.downloads import offline

PATIENCE_SECONDS = 4
RETRY_AFTER_SECONDS = 300
REFUSALS = (401, 403, 404)  # A mirror may answer any of these for a file that it does not have.

# When each endpoint last gave no answer, so that a run waits for it once, not once per model.
_silent_since: dict[str, float] = {}


class Place(Protocol):
    def first(self, *names: str) -> Path:
        """One of these files, each of which would do. Raises if there is none."""

    def optional(self, *names: str) -> list[Path]:
        """Those of these files that exist."""


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def first(self, *names: str) -> Path:
        if found := self.optional(*names):
            return found[0]
        raise ModelError(
            f"The folder {self._path.name} has no {' or '.join(names)}. Check the path, and save "
            "the whole model there, with its preprocessing and any tokenizer."
        )

    def optional(self, *names: str) -> list[Path]:
        return [self._path / name for name in names if (self._path / name).is_file()]


def hub_cache() -> Path:
    return Path(constants.HF_HUB_CACHE)


class Hub:
    """The repositories from which one model's files come."""

    def __init__(self, *, download: bool) -> None:
        self.download = download
        self._opened: dict[tuple[str, str], Repository] = {}

    def repository(self, repo: str, revision: str = "main") -> Repository:
        opened = Repository(repo, revision, download=self.download)
        return self._opened.setdefault((repo, revision), opened)

    def places(self, spec: ModelSpec) -> list[Place]:
        """The user's folder, then the hub. A built-in model given --weights can have both."""
        folders: list[Place] = [Folder(spec.path)] if spec.path and spec.path.is_dir() else []
        return [*folders, self.repository(spec.repo, spec.revision)] if spec.repo else folders

    @property
    def is_unfinished(self) -> bool:
        return any(repository.is_unfinished for repository in self._opened.values())

    def finish(self) -> None:
        """Record that all of the model's files are here."""
        for repository in self._opened.values():
            repository.finish()


class Repository:
    """Serves files from the hub's cache, and asks the hub only for what is needed and not there."""

    def __init__(self, repo: str, revision: str = "main", *, download: bool) -> None:
        self._repo = repo
        self._download = download
        # The cache's documented layout. The client's own look-up takes 0.15 s to import.
        self._root = hub_cache() / f"models--{repo.replace('/', '--')}"
        self._revision = revision
        with suppress(OSError):
            self._revision = (self._root / "refs" / revision).read_text().strip()
        # While this file exists, a missing optional file may be one that was never reached.
        self._marker = self._root / f".attr_eval-unfinished-{digest_of(revision)}"
        self.is_unfinished = self._marker.exists()
        self._absent: set[str] = set()

    def first(self, *names: str) -> Path:
        for find in (self._cached, self._fetch):
            for name in names:
                if path := find(name):
                    return path
        raise NotMeasurable(f"{self._repo} has no {' or '.join(names)}.")

    def optional(self, *names: str) -> list[Path]:
        """They are fetched only along with needed files, or every run would ask for them."""
        for name in names:
            if not self._cached(name) and (self.is_unfinished or self._is_listed(name)):
                self._fetch(name, is_optional=True)
        return [path for name in names if (path := self._cached(name))]

    def finish(self) -> None:
        with suppress(OSError):  # Another worker was first, or the cache is read-only.
            self._marker.unlink()

    def branches_and_tags(self) -> list[str]:
        """With HF_HUB_OFFLINE, those that are downloaded."""
        if offline():
            return [path.name for path in self._root.glob("refs/*") if path.is_file()]
        with self._asking():
            refs = list_repo_refs(self._repo)
        return [ref.name for ref in (*refs.branches, *refs.tags)]

    def _cached(self, name: str) -> Path | None:
        path = self._root / "snapshots" / self._revision / name
        return path if path.is_file() else None

    def _is_listed(self, name: str) -> bool:
        """`hf download` stores the repository's list of files before it fetches any of them."""
        with suppress(OSError, ValueError, KeyError):
            listing = self._root / "trees" / f"{self._revision}.json"
            return name in json.loads(listing.read_bytes())["files"]
        return False

    def _fetch(self, name: str, *, is_optional: bool = False) -> Path | None:
        if name in self._absent:
            return None
        if offline() or not self._download:
            state = "only partly downloaded" if self._root.exists() else "not downloaded yet"
            raise NotMeasurable(f"{self._repo} is {state}, and HF_HUB_OFFLINE is set.")
        with self._asking():
            try:
                self._knock(name)
            except errors.HfHubHTTPError as error:
                is_refused = is_optional and error.response.status_code in REFUSALS
                if not is_refused and not isinstance(error, errors.RemoteEntryNotFoundError):
                    raise
                self._absent.add(name)
                return None
            self._root.mkdir(parents=True, exist_ok=True)
            self._marker.touch()
            self.is_unfinished = True
            path = Path(
                hf_hub_download(
                    self._repo, name, revision=self._revision, cache_dir=self._root.parent
                )
            )
        self._revision = path.parent.name  # The other files must come from the same commit.
        return path

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            with without_hub_telemetry():
                yield
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            raise NotMeasurable(f"The hub answered {status} for {self._repo}.") from error
        except NotMeasurable:
            raise
        except Exception as error:
            if (
                isinstance(error, OSError)
                and error.errno
                and not isinstance(error, ConnectionError)
            ):
                raise StorageError(
                    f"Cannot store {self._repo}: {error.strerror}. Free some space, or move the "
                    "hub's cache with HF_HOME."
                ) from error
            raise NotMeasurable(f"{self._repo} was not fetched ({summary(error)}).") from error

    def _knock(self, name: str) -> None:
        """Ask once, briefly. A download from a hub that does not answer retries for minutes."""
        silent = NotMeasurable(f"The hub cannot be reached, so {self._repo} was not downloaded.")
        since = _silent_since.get(constants.ENDPOINT)
        if since is not None and time.monotonic() - since < RETRY_AFTER_SECONDS:
            raise silent
        # A mirror may be slow to answer, and its users then set this variable.
        is_set = "HF_HUB_ETAG_TIMEOUT" in os.environ
        answer_seconds = constants.HF_HUB_ETAG_TIMEOUT if is_set else PATIENCE_SECONDS
        timeouts: Any = (PATIENCE_SECONDS, answer_seconds)  # To connect, and to answer.
        url = hf_hub_url(self._repo, name, revision=self._revision)
        try:
            get_hf_file_metadata(url, timeout=timeouts)
        except errors.HfHubHTTPError:
            raise
        except Exception as error:
            _silent_since[constants.ENDPOINT] = time.monotonic()
            raise silent from error
