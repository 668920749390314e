"""Fetch a file once, and keep it in the cache."""

import os
from pathlib import Path

lazy import requests

from attr_eval.errors import NotMeasurable
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import atomically

TIMEOUT_SECONDS = (4, 60)  # To connect, and then between two pieces of the answer.
MAX_BYTES = 20 * 2**30


def offline() -> bool:
    """Whether HF_HUB_OFFLINE is set, read as the hub's client reads it."""
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in {"1", "ON", "YES", "TRUE"}


def download_path(url: str) -> Path:
    return cache_path("downloads", f"{digest_of(url)}-{url.rpartition('/')[2]}")


def download(url: str) -> Path:
    """Return the cached copy of `url`. Raises NotMeasurable, with the reason, if there is none."""
    path = download_path(url)
    if not path.exists():
        if offline():
            raise NotMeasurable(f"{url} is not downloaded yet, and HF_HUB_OFFLINE is set.")
        with locked(digest_of(url)):
            if not path.exists():
                _fetch(url, path)
    return path


def _fetch(url: str, path: Path) -> None:

    with atomically(path) as partial, partial.open("wb") as file:
        try:
            with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                for chunk in response.iter_content(2**20):
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise NotMeasurable(f"{url} is larger than {MAX_BYTES >> 30} GiB.")
        except requests.HTTPError as error:
            raise NotMeasurable(f"{url} answered {response.status_code}.") from error
        except requests.RequestException as error:
            raise NotMeasurable(f"{url} could not be fetched ({type(error).__name__}).") from error
