"""One model's vectors on disk, in shards that are written once and never changed."""

import hashlib
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

import numpy as np

from attr_eval.models.encoder import Floats
from attr_eval.storage.digests import DIGEST_LENGTH
from attr_eval.storage.files import write_atomically


def unit_rows(rows: Floats) -> Floats:
    """A row of zeros, or one with NaN or infinity in it, comes back with NaN."""
    lengths = np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        units: Floats = (rows / lengths).astype(np.float32)
    return units


class Store:
    """Maps the digest of an image or a prompt to its vector. Any number of processes may share it.

    A shard is named by a digest of its content and its folder, so damage cannot pass for data.
    """

    def __init__(self, folder: Path, scaled: bool = True) -> None:
        self._folder = folder
        self._scaled = scaled  # Whether rows are kept at unit length, as embeddings are.
        self._keys: dict[Path, list[str]] = {}
        self._known: set[str] = set()
        self.unusable: set[str] = set()  # Keys whose rows could not be scaled to unit length.
        self.trouble = "they vanish"  # Why a shard last failed to be read.

    def missing(self, keys: Sequence[str]) -> list[str]:
        if not self._known.issuperset(keys):
            self._look_for_new_shards()
        return [key for key in dict.fromkeys(keys) if key not in self._known]

    def add(self, keys: Sequence[str], rows: Floats) -> None:
        """Scale the rows to unit length, and keep those that are new."""
        vectors = unit_rows(rows) if self._scaled else rows
        usable = np.isfinite(vectors).all(axis=1)
        self.unusable.update(compress(keys, ~usable))
        new = usable & [key not in self._known for key in keys]
        if new.any():
            self._write_shard(list(compress(keys, new)), vectors[new])

    def _write_shard(self, keys: list[str], vectors: Floats) -> None:
        content = io.BytesIO()
        np.savez(content, keys=np.array(keys, dtype=f"S{DIGEST_LENGTH}"), vectors=vectors)
        shard = self._folder / self._shard_name(keys, vectors)
        write_atomically(shard, content.getvalue())
        self._remember(shard, keys)

    def read(self, keys: Sequence[str]) -> Floats | None:
        """A row for each key; or None if some are missing, as when a shard proves damaged."""
        if self.missing(keys):
            return None
        distinct = {key: row for row, key in enumerate(dict.fromkeys(keys))}
        matrix: Floats | None = None
        whole = True
        for shard, held in sorted(self._keys.items()):
            rows = np.array([distinct.get(key, -1) for key in held])
            if (rows < 0).all():
                continue
            if (vectors := self._read_shard(shard)) is None:
                whole = False
                continue
            if matrix is None:
                matrix = np.empty((len(distinct), vectors.shape[1]), dtype=np.float32)
            matrix[rows[rows >= 0]] = vectors[rows >= 0]
        if matrix is None or not whole:
            return None
        return matrix if len(distinct) == len(keys) else matrix[[distinct[key] for key in keys]]

    def _look_for_new_shards(self) -> None:
        for shard in set(self._folder.glob("*.npz")) - self._keys.keys():
            # One that cannot be read now is passed over, and tried again the next time.
            with suppress(Exception), shard.open("rb") as file, np.load(file) as arrays:
                self._remember(shard, [sys.intern(key.decode()) for key in arrays["keys"].tolist()])

    def _read_shard(self, shard: Path) -> Floats | None:
        try:
            content = shard.read_bytes()
        except OSError as error:  # It was pruned, or the disk failed for a moment.
            self.trouble = error.strerror or self.trouble
            self._forget(shard)
            return None
        # On changed bytes NumPy and zipfile raise errors of a dozen kinds.
        with suppress(Exception), np.load(io.BytesIO(content)) as arrays:
            vectors: Floats = arrays["vectors"]
            if shard.name == self._shard_name(self._keys[shard], vectors):
                return vectors
        with suppress(OSError):  # On a read-only disk, writing its replacement reports the cause.
            shard.unlink()
        self._forget(shard)
        return None

    def _shard_name(self, keys: Sequence[str], vectors: Floats) -> str:
        owner = self._folder.parts[-2:]
        digest = hashlib.sha256(
            repr((owner, list(keys), vectors.shape, vectors.dtype.str)).encode()
        )
        digest.update(np.ascontiguousarray(vectors).data)
        return f"{digest.hexdigest()[:DIGEST_LENGTH]}.npz"

    def _remember(self, shard: Path, keys: list[str]) -> None:
        self._keys[shard] = keys
        self._known.update(keys)

    def _forget(self, shard: Path) -> None:
        del self._keys[shard]
        self._known = {key for keys in self._keys.values() for key in keys}
