"""One model's unit vectors: from the store where they are, and from the model where not."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import asdict
from functools import cache

import numpy as np

from attr_eval.embeddings.cluster import ClusterEncoder, Job
from attr_eval.embeddings.files import LazyImages, read_unchanged
from attr_eval.embeddings.pool import DevicePool, DeviceShare
from attr_eval.embeddings.store import Store
from attr_eval.errors import (
    AttrEvalError,
    InvalidMeasurement,
    ModelError,
    NotMeasurable,
    StorageError,
)
from attr_eval.models.encoder import OUTPUT, Encoder, Floats, Runtime, TextAbility
from attr_eval.models.model import Model
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.cache import LABEL_FILE, cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes

# A kill loses at most this much work.
SHARD_ROWS, SHARD_SECONDS = 1024, 10
Wants = tuple[Sequence[LabelledImage], Sequence[str]]


class Embedder:
    def __init__(self, model: Model, pool: DevicePool) -> None:
        self.model = model
        self._pool = pool
        self._expected: Wants = ((), ())
        # Nothing says when a model without a key changes, so its vectors last for one run.
        self._name = model.key or digest_of([str(pool.scratch), model.spec.name])
        folder = cache_path("embeddings", self._name) if model.key else pool.scratch / self._name
        self._images, self._prompts = Store(folder / "images"), Store(folder / "prompts")
        self._ability_file = folder / "text.json"
        self._ability: TextAbility | None = None
        self._unusable: set[str] = set()
        self._failure: AttrEvalError | None = None

    def expect(
        self, images: Sequence[LabelledImage], prompts: Sequence[str], layers: bool = False
    ) -> None:
        """Announce all that the run will ask for, so that the model is loaded only once."""
        self._expected = images, prompts

    def images(self, images: Sequence[LabelledImage], layer: str = OUTPUT) -> Floats:
        keys, names = [image.digest for image in images], (image.name for image in images)
        return self._vectors(self._images, keys, names, (images, ()))

    def prompts(self, prompts: Sequence[str]) -> Floats:
        keys = [_prompt_key(prompt) for prompt in prompts]
        return self._vectors(self._prompts, keys, map(repr, prompts), ((), prompts))

    def text_ability(self) -> TextAbility:
        if self._stored_ability() is None:
            self._embed(((), ()), enough=lambda: self._stored_ability() is not None)
        return self._stored_ability() or TextAbility()

    def layers(self) -> list[str]:
        raise NotMeasurable(f"{self.model.spec.name} has no layers to read.")

    def runtime(self) -> Runtime | None:
        return None

    def _stored_ability(self) -> TextAbility | None:
        if self._ability is None and (stored := read_checked(self._ability_file)):
            self._ability = TextAbility(**stored)
        return self._ability

    def _vectors(
        self, store: Store, keys: Sequence[str], names: Iterable[str], wants: Wants
    ) -> Floats:
        vectors = store.read(keys)
        for _ in range(2):  # The second turn replaces shards that the first found damaged.
            if vectors is None and self._unusable.isdisjoint(keys):
                self._embed(wants, enough=lambda: not store.missing(keys))
                vectors = store.read(keys)
        if vectors is not None:
            return vectors
        if bad := [name for key, name in zip(keys, names, strict=True) if key in self._unusable]:
            raise InvalidMeasurement(
                f"{self.model.spec.name} gave NaN, infinity or all zeros for {len(bad):,} of its "
                f"inputs, such as {bad[0]}. Check its weights, and try --precision fp32."
            )
        raise StorageError("Embeddings vanish from the cache as they are written. Check its disk.")

    def _embed(self, wants: Wants, enough: Callable[[], bool]) -> None:
        """A failure on what only later cases want is theirs to report."""
        if self._failure:
            raise copy(self._failure)
        later_images, later_prompts = self._expected
        images = {image.digest: image for image in (*wants[0], *later_images)}
        prompts = {_prompt_key(prompt): prompt for prompt in (*wants[1], *later_prompts)}
        try:
            with self._pool.acquire(self.model) as device:
                try:
                    self._work(device, images, prompts)
                finally:
                    gc.collect()  # Free the model before the next one is let onto the device.
        except AttrEvalError as error:
            # Trying again for every case would only repeat it. A copy holds on to no model.
            self._failure = copy(error)
            if not enough():
                raise

    def _work(
        self, device: DeviceShare, images: dict[str, LabelledImage], prompts: dict[str, str]
    ) -> None:
        encoder = cache(lambda: self._load(device))
        if self._stored_ability() is None:
            label = f"{self.model.spec.source} ({self.model.precision})"
            write_checked(self._ability_file.with_name(LABEL_FILE), label)
            write_checked(self._ability_file, asdict(encoder().text_ability))
        if self.text_ability().refusal:
            prompts = {}
        for turn in range(device.shares):  # With several GPUs, each starts on a share of its own.
            share = (device.share + turn) % device.shares
            label = self.model.spec.name + (f" {share + 1}/{device.shares}" * (device.shares > 1))
            folder = None if self.model.key else self._pool.scratch
            with locked(f"{self._name}-{share}", folder):
                if keys := self._to_do(self._images, images, share, device.shares):
                    files = LazyImages([images[key] for key in keys], read_unchanged)
                    self._keep(self._images, keys, encoder().embed_images(files), f"{label} images")
                if keys := self._to_do(self._prompts, prompts, share, device.shares):
                    blocks = encoder().embed_texts([prompts[key] for key in keys])
                    self._keep(self._prompts, keys, blocks, f"{label} prompts")

    def _to_do(self, store: Store, keys: Iterable[str], share: int, shares: int) -> list[str]:
        missing = store.missing([key for key in keys if int(key[:8], 16) % shares == share])
        return [key for key in missing if key not in self._unusable]

    def _load(self, device: DeviceShare) -> Encoder:
        model, place = self.model, self._pool
        if not place.scheduler:
            return model.load(device.device, keep_graph=place.keep_graphs)
        job = Job(model.spec, model.precision, self._name, place.accelerator, place.keep_graphs)
        return ClusterEncoder(place.scheduler, job)

    def _keep(self, store: Store, keys: list[str], blocks: Iterable[Floats], label: str) -> None:
        """Store the blocks as they come. What is finished is kept also after an interrupt."""
        pending: list[tuple[str, Floats]] = []
        done, saved_at = 0, time.monotonic()
        self._pool.progress(label, done, len(keys))
        try:
            for block in blocks:
                lengths = np.linalg.norm(block.astype(np.float64), axis=1)
                for key, row, length in zip(
                    keys[done : done + len(block)], block, lengths, strict=True
                ):
                    if 0 < length < np.inf:
                        pending.append((key, (row / length).astype(np.float32)))
                    else:
                        self._unusable.add(key)
                done += len(block)
                if len(pending) >= SHARD_ROWS or time.monotonic() - saved_at > SHARD_SECONDS:
                    _flush(store, pending)
                    saved_at = time.monotonic()
                self._pool.progress(label, done, len(keys))
        finally:
            _flush(store, pending)
        if done != len(keys):
            raise ModelError(f"{label}: got {done} rows for {len(keys)} inputs. Give one for each.")


def _flush(store: Store, pending: list[tuple[str, Floats]]) -> None:
    if pending:
        keys, rows = zip(*pending, strict=True)
        pending.clear()
        store.add(keys, np.stack(rows))


def _prompt_key(prompt: str) -> str:
    return digest_of_bytes(prompt.encode())
