"""Small cached records that count as absent once they are cut short or altered."""

import json
from pathlib import Path
from typing import Any

from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import write_atomically


def write_checked(path: Path, value: object) -> None:
    write_atomically(path, json.dumps({"value": value, "checksum": digest_of(value)}))


def read_checked(path: Path) -> Any:
    """What `write_checked` stored, or None."""
    try:
        stored = json.loads(path.read_bytes())
        return stored["value"] if stored["checksum"] == digest_of(stored["value"]) else None
    except OSError, ValueError, KeyError, TypeError:
        return None
