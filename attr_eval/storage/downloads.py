"""Fetch a file once, check it, and keep it in the cache."""

import logging
import os
from pathlib import Path

lazy import pooch
lazy import requests

from attr_eval.errors import NotMeasurable
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.digests import digest_of, file_digests
from attr_eval.storage.files import writing

TIMEOUT_SECONDS = (4, 60)  # To connect, and then between two pieces of the answer.


def offline() -> bool:
    """Whether HF_HUB_OFFLINE is set, read as the hub's client reads it."""
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in {"1", "ON", "YES", "TRUE"}


def download_path(url: str) -> Path:
    return cache_path("downloads", f"{digest_of(url)}-{url.rpartition('/')[2]}")


def download(url: str, sha256: str | None = None) -> Path:
    """Return the cached copy of `url`. Raises NotMeasurable, with the reason, if there is none.

    With `sha256`, other content is refused, and a cached copy that has changed is fetched again.
    """
    path = download_path(url)
    if path.exists() and (sha256 is None or sha256.startswith(file_digests([path])[0])):
        return path
    if offline():
        raise NotMeasurable(f"{url} is not downloaded yet, and HF_HUB_OFFLINE is set.")
    downloader = pooch.HTTPDownloader(chunk_size=2**20, timeout=TIMEOUT_SECONDS)
    log = pooch.get_logger()
    level = log.level
    with locked(digest_of(url)), writing(path):
        try:
            log.setLevel(logging.WARNING)  # Its notices show the cache's path.
            pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
        except requests.RequestException as error:
            if error.response is not None:
                raise NotMeasurable(f"{url} answered {error.response.status_code}.") from error
            raise NotMeasurable(f"{url} could not be fetched ({type(error).__name__}).") from error
        except ValueError as error:
            raise NotMeasurable(f"{url} gave a file whose SHA-256 is not {sha256}.") from error
        finally:
            log.setLevel(level)
    return path
