"""Hand the embedding to a Dask cluster. Images travel as bytes, so workers need not see them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from PIL.Image import Image
lazy from distributed import KilledWorker

from attr_eval.embeddings.files import LazyImages
from attr_eval.errors import ModelError, OptionError
from attr_eval.machine.devices import usable_devices
from attr_eval.models.encoder import Encoder, Floats, Precision, Runtime, TextAbility
from attr_eval.models.model import locate
from attr_eval.models.spec import ModelSpec

ITEMS_PER_TASK = 64
BYTES_PER_TASK = 32 * 2**20
CONNECT_SECONDS = 10
WAIT_FOR_A_WORKER_SECONDS = 3600  # Batch systems queue them.


@dataclass(frozen=True)
class Job:
    """All that a worker needs to load the very model that the run asked for."""

    spec: ModelSpec
    precision: Precision
    identity: str
    accelerator: str
    keep_graph: bool


class ClusterEncoder:
    def __init__(self, address: str, job: Job) -> None:
        self._address = address
        self._job = job

    @property
    def text_ability(self) -> TextAbility:
        [ability] = self._map(_text_ability, [None])
        assert isinstance(ability, TextAbility)
        return ability

    @property
    def layers(self) -> list[str]:
        return []

    @property
    def runtime(self) -> Runtime:
        return Runtime(name="python")

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        raise NotImplementedError

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        assert isinstance(images, LazyImages)
        return self._map(_embed_images, _batches(map(images.read, images.files)))

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        return self._map(_embed_texts, _batches(prompts))

    def _map(
        self, function: Callable[[Encoder, Any], Any], batches: Iterable[Any]
    ) -> Iterator[Any]:
        """Results in order. The scheduler gives a lost worker's tasks to another."""
        with connect(self._address) as client:
            client.wait_for_workers(1, timeout=WAIT_FOR_A_WORKER_SECONDS)
            pending: deque[Any] = deque()
            try:
                for batch in batches:
                    # In a wrapper, since Dask would search a bare list for tasks and keys.
                    pending.append(client.submit(_Task(self._job, function, batch), pure=False))
                    if len(pending) > 3 * len(client.nthreads()):
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            except KilledWorker as error:
                raise ModelError(
                    f"{self._job.spec.name} killed several workers in turn. Give them more memory."
                ) from error


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise OptionError("--scheduler needs Dask: install attr_eval's `cluster` extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            "No Dask scheduler answers at the --scheduler address. Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        yield client


def _batches(items: Iterable[bytes] | Iterable[str]) -> Iterator[list[bytes | str]]:
    batch: list[bytes | str] = []
    for item in items:
        batch.append(item)
        if len(batch) == ITEMS_PER_TASK or sum(map(len, batch)) > BYTES_PER_TASK:
            yield batch
            batch = []
    if batch:
        yield batch


# The rest runs on the workers.

_ONE_TASK_AT_A_TIME = threading.Lock()  # An encoder uses every core by itself.


@dataclass(frozen=True)
class _Task:
    job: Job
    function: Callable[[Encoder, Any], Any]
    batch: Any

    def __call__(self) -> Any:
        with _ONE_TASK_AT_A_TIME:
            return self.function(_encoder(self.job), self.batch)


@lru_cache(maxsize=1)
def _encoder(job: Job) -> Encoder:
    model = locate(job.spec, job.precision)
    if model.key not in {None, job.identity}:
        raise ModelError(
            f"A worker has other weights or library versions for {job.spec.name} than this "
            "machine. Give every machine the same files and the same environment."
        )
    device = "cpu" if model.files is None else usable_devices(job.accelerator)[0]
    return model.load(device, keep_graph=job.keep_graph)


def _text_ability(encoder: Encoder, _: None) -> TextAbility:
    return encoder.text_ability


def _embed_images(encoder: Encoder, contents: list[bytes]) -> Floats:
    return np.concatenate(list(encoder.embed_images(LazyImages(contents, bytes))))


def _embed_texts(encoder: Encoder, prompts: list[str]) -> Floats:
    return np.concatenate(list(encoder.embed_texts(prompts)))
