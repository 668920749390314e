"""Where a model's files can be: in a folder, or in a repository on the Hugging Face hub."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

lazy from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
)

from attr_eval.errors import ModelError, NotMeasurable, StorageError
from attr_eval.machine.failures import summary
from attr_eval.machine.telemetry import without_hub_telemetry
from attr_eval.storage.downloads import offline

PATIENCE_SECONDS = 4
RETRY_AFTER_SECONDS = 300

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


class Repository:
    """Serves files from the hub's cache, and asks the hub only for what is needed and not there."""

    def __init__(self, repo: str, revision: str = "main", *, download: bool) -> None:
        self._repo = repo
        self._download = download
        self._went_online = False
        # The cache's documented layout. The client's own look-up takes 0.15 s to import.
        self._root = hub_cache() / f"models--{repo.replace('/', '--')}"
        self._revision = revision
        with suppress(OSError):
            self._revision = (self._root / "refs" / revision).read_text().strip()

    def first(self, *names: str) -> Path:
        for find in (self._cached, self._fetch):
            for name in names:
                if path := find(name):
                    return path
        raise NotMeasurable(f"{self._repo} has no {' or '.join(names)}.")

    def optional(self, *names: str) -> list[Path]:
        """They are fetched only along with needed files, or every run would ask for them."""
        for name in names:
            if self._went_online and not self._cached(name):
                with suppress(NotMeasurable):  # A mirror may refuse what it does not have.
                    self._fetch(name)
        return [path for name in names if (path := self._cached(name))]

    def _cached(self, name: str) -> Path | None:
        path = self._root / "snapshots" / self._revision / name
        return path if path.is_file() else None

    def _fetch(self, name: str) -> Path | None:
        if offline() or not self._download:
            raise NotMeasurable(f"{self._repo} is not downloaded yet, and HF_HUB_OFFLINE is set.")

        self._went_online = True
        try:
            with without_hub_telemetry():
                self._knock(name)
                path = Path(
                    hf_hub_download(
                        self._repo, name, revision=self._revision, cache_dir=self._root.parent
                    )
                )
        except errors.RemoteEntryNotFoundError:
            return None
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
        self._revision = path.parent.name  # The other files must come from the same commit.
        return path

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
