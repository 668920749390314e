"""Hand the embedding to a Dask cluster. Images travel as bytes, so workers need not see them."""

import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from operator import attrgetter
from typing import Any

from PIL.Image import Image
lazy from distributed import KilledWorker

from attr_eval.embeddings.files import ImageFile, LazyImages, read_unchanged
from attr_eval.embeddings.keys import model_key, text_key
from attr_eval.errors import ModelError, OptionError
from attr_eval.machine.devices import kind_of, usable_devices
from attr_eval.models.encoder import (
    Answered,
    Encoder,
    Exchange,
    Floats,
    Planning,
    Precision,
    Runtime,
    TextAbility,
)
from attr_eval.models.model import locate
from attr_eval.models.spec import ModelSpec
from attr_eval.storage.cache import first_free_number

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
    accelerator: str  # Never `auto`, so that all workers use one kind. Empty if the model picks.
    keep_graph: bool


class ClusterEncoder:
    def __init__(self, address: str, job: Job) -> None:
        self._address = address
        self._job = job
        self._expected = 0
        self.runtime = Runtime(name="python")  # Each block of images brings its worker's.

    @cached_property
    def text_ability(self) -> TextAbility:
        ability: TextAbility = self._ask("text_ability")
        return ability

    @cached_property
    def layers(self) -> list[str]:
        return list(self._ask("layers"))

    def expect(self, count: int) -> None:
        self._expected = count

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        return self._embed_files("embed_images", images)

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        return self._embed_files("embed_layers", images)

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        batches = _batches(prompts, len)
        for blocks in self._map(partial(_embed_texts, batch) for batch in batches):
            yield from blocks

    def answer(
        self, images: Sequence[Image], exchanges: Sequence[Sequence[Exchange]]
    ) -> Iterator[Answered]:
        return self._embed_files("answer", images, iter(exchanges))

    def _embed_files(
        self, method: str, images: Sequence[Image], *more: Iterator[object]
    ) -> Iterator[Any]:
        """Each of `more` is a further argument of the method, with an item for each image."""
        assert isinstance(images, LazyImages)
        batches = _batches(map(read_unchanged, images.sources), lambda file: len(file.content))
        for blocks, runtime in self._map(
            partial(_embed_files, method, batch, [list(islice(each, len(batch))) for each in more])
            for batch in batches
        ):
            self.runtime = runtime
            yield from blocks

    def _ask(self, attribute: str) -> Any:
        [answer] = self._map([attrgetter(attribute)])
        return answer

    def _map(self, calls: Iterable[Callable[[Encoder], Any]]) -> Iterator[Any]:
        """Results in order. The scheduler gives a lost worker's tasks to another."""
        with connect(self._address) as client:
            client.wait_for_workers(1, timeout=WAIT_FOR_A_WORKER_SECONDS)
            share = self._expected // max(len(client.nthreads()), 1)
            pending: deque[Any] = deque()
            try:
                for call in calls:
                    # In a wrapper, since Dask would search a bare list for tasks and keys.
                    pending.append(client.submit(_Task(self._job, call, share), pure=False))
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


def workers_device_kind(address: str) -> str:
    """The kind of device that `auto` means on the first worker to answer."""
    with connect(address) as client:
        client.wait_for_workers(1, timeout=WAIT_FOR_A_WORKER_SECONDS)
        return kind_of(client.submit(usable_devices, "auto", pure=False).result()[0])


def _batches[Item](items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for item in items:
        batch.append(item)
        if len(batch) == ITEMS_PER_TASK or sum(map(size, batch)) > BYTES_PER_TASK:
            yield batch
            batch = []
    if batch:
        yield batch


# The rest runs on the workers.

_ONE_TASK_AT_A_TIME = threading.Lock()  # An encoder uses every core by itself.


@dataclass(frozen=True)
class _Task:
    job: Job
    call: Callable[[Encoder], Any]
    expected: int  # The number of items that will come to each worker.

    def __call__(self) -> Any:
        with _ONE_TASK_AT_A_TIME:
            encoder = _encoder(self.job)
            if isinstance(encoder, Planning):
                encoder.expect(self.expected)
            return self.call(encoder)


@lru_cache(maxsize=1)
def _encoder(job: Job) -> Encoder:
    model = locate(job.spec, job.precision)
    if model_key(model, kind_of(job.accelerator)) not in {None, job.identity}:
        raise ModelError(
            f"A worker has other weights or library versions for {job.spec.name} than this "
            "machine. Give every machine the same files and the same environment."
        )
    return model.load(worker_device(job.accelerator), keep_graph=job.keep_graph)


def worker_device(accelerator: str) -> str:
    """The workers of one machine take its GPUs in turn."""
    devices = usable_devices(accelerator or "cpu")
    return devices[_rank_on_this_machine() % len(devices)] if devices[1:] else devices[0]


@cache
def _rank_on_this_machine() -> int:
    return first_free_number(f"worker-{text_key(platform.node())}")


def _embed_files(
    method: str, files: list[ImageFile], more: list[Any], encoder: Encoder
) -> tuple[Any, Runtime]:
    return list(getattr(encoder, method)(LazyImages(files), *more)), encoder.runtime


def _embed_texts(prompts: list[str], encoder: Encoder) -> list[Floats]:
    return list(encoder.embed_texts(prompts))
