"""One model's unit vectors: from the store where they are, and from the model where not."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from attr_eval.embeddings.blocks import Block, Input, Task, save_blocks
from attr_eval.embeddings.checks import checked_blocks, current_version
from attr_eval.embeddings.cluster import ClusterEncoder, Job
from attr_eval.embeddings.keys import model_key, text_key
from attr_eval.embeddings.pool import DevicePool, DeviceShare
from attr_eval.embeddings.store import Store
from attr_eval.errors import (
    AttrEvalError,
    InvalidMeasurement,
    NotMeasurable,
    OptionError,
    StorageError,
    unknown,
)
from attr_eval.models.encoder import OUTPUT, Encoder, Floats, Runtime, TextAbility
from attr_eval.models.model import Model
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.cache import LABEL_FILE, cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of

Wants = tuple[Sequence[LabelledImage], Sequence[str]]
type Inputs = dict[Task, dict[str, Input]]  # Each under its key.


class Embedder:
    def __init__(self, model: Model, pool: DevicePool) -> None:
        self.model = model
        self._pool = pool
        self._kind = pool.device_kind(model)
        key = model_key(model, self._kind)
        # Nothing says when a model without a key changes, so its vectors last for one run.
        self._name = key or digest_of([str(pool.scratch), model.spec.name])
        self._folder = cache_path("embeddings", self._name) if key else pool.scratch / self._name
        # The user's word for when their encoder changes is checked in every run.
        self._checks_version = bool(key) and model.files is None
        self._versions: dict[Task, str] = {}
        self._stores: dict[tuple[Task, str], Store] = {}
        self._facts: dict[str, Any] = {}
        self._expected: Wants = ((), ())
        self._expects_layers = False
        self._asked: list[Task | None] = []
        self._failures: dict[Task | None, AttrEvalError] = {}

    def expect(
        self, images: Sequence[LabelledImage], prompts: Sequence[str], layers: bool = False
    ) -> None:
        """Announce all that the run will ask for, so that the model is loaded only once."""
        self._expected = images, prompts
        self._expects_layers = layers

    def images(self, images: Sequence[LabelledImage], layer: str = OUTPUT) -> Floats:
        if layer and layer not in self.layers():
            raise OptionError(unknown("layer", layer, self.layers()))
        keys = [image.key for image in images]
        return self._vectors("layers" if layer else "images", layer, keys, images)

    def prompts(self, prompts: Sequence[str]) -> Floats:
        if refusal := self.text_ability().refusal:
            raise NotMeasurable(refusal)
        return self._vectors("prompts", OUTPUT, list(map(text_key, prompts)), prompts)

    def text_ability(self) -> TextAbility:
        if self._fact("text") is None:
            self._embed({})
        return TextAbility(**self._fact("text"))

    def layers(self) -> list[str]:
        """The layers' names, from shallow to deep, without the output."""
        if self._fact("layers") is None:
            self._embed({"layers": {}})
        if names := self._fact("layers"):
            return list(names)
        raise NotMeasurable(
            f"{self.model.spec.name} has no layers that can be read. docs/models.md says how a "
            "python: model names its layers."
        )

    def runtime(self) -> Runtime | None:
        """What made the latest of the stored image embeddings."""
        stored = self._fact("runtime")
        return Runtime(**stored) if stored else None

    def _fact(self, name: str) -> Any:
        """Something that only the loaded model knows, if it was noted down. Or None."""
        may_be_stale = self._checks_version and name == "layers"
        if self._facts.get(name) is None and not may_be_stale:
            self._facts[name] = read_checked(self._folder / f"{name}.json")
        return self._facts.get(name)

    def _note(self, name: str, value: object) -> None:
        if read_checked(file := self._folder / f"{name}.json") != value:
            write_checked(file, value)
        self._facts[name] = value

    def _store(self, task: Task, layer: str = OUTPUT) -> Store:
        task = task if layer or task == "prompts" else "images"
        if (task, layer) not in self._stores:
            name = digest_of([layer, self._versions.get(task)])
            self._stores[task, layer] = Store(self._folder / f"{task}-{name}")
        return self._stores[task, layer]

    def _vectors(
        self, task: Task, layer: str, keys: Sequence[str], items: Sequence[LabelledImage | str]
    ) -> Floats:
        is_checked = task in self._versions or not self._checks_version
        vectors = self._store(task, layer).read(keys) if is_checked else None
        for _ in range(3):  # Later turns replace shards that were found damaged, or pruned.
            if vectors is not None:
                break
            self._embed({task: dict(zip(keys, items, strict=True))})
            store = self._store(task, layer)
            if bad := [
                item for key, item in zip(keys, items, strict=True) if key in store.unusable
            ]:
                raise InvalidMeasurement(
                    f"{self.model.spec.name} gave NaN, infinity or all zeros for {len(bad):,} of "
                    f"its inputs, such as {getattr(bad[0], 'name', repr(bad[0]))}. Check its "
                    "weights, and try --precision fp32."
                )
            vectors = store.read(keys)
        if vectors is None:
            raise StorageError(
                f"Embeddings cannot be read back from the cache: {store.trouble}. Check its disk, "
                "or move it with ATTR_EVAL_CACHE."
            )
        return vectors

    def _embed(self, asked: Inputs) -> None:
        """Do what is asked and what is expected. A failure in the latter waits for its cases."""
        self._asked = [None, *asked]
        if self._failures.keys().isdisjoint(self._asked):
            with self._noting_failure(None), self._pool.acquire(self.model, self._kind) as device:
                try:
                    self._work(device, asked)
                finally:
                    if self._kind:  # Free the model before the next one is let onto the device.
                        gc.collect()
        for task in self._asked:
            if error := self._failures.get(task):
                self._failures[task] = copy(error)
                raise error

    @contextmanager
    def _noting_failure(self, task: Task | None) -> Iterator[None]:
        """Trying again for every case would only repeat it. None stands for every task."""
        try:
            yield
        except AttrEvalError as error:
            # An error that waits is a copy, since a traceback holds on to the model.
            self._failures[task] = error if task in self._asked else copy(error)

    def _work(self, device: DeviceShare, asked: Inputs) -> None:
        encoder = cache(partial(self._load, device))
        if self._fact("text") is None:
            self._note("text", asdict(encoder().text_ability))
        if self._fact("layers") is None and (self._expects_layers or "layers" in asked):
            with self._noting_failure("layers"):
                self._note("layers", encoder().layers)
        for task, inputs in self._with_expected(asked).items():
            if inputs and task not in self._failures:
                with self._noting_failure(task):
                    if self._checks_version:
                        self._check_version(task, inputs, encoder)
                    self._fill(task, inputs, encoder, device)

    def _with_expected(self, asked: Inputs) -> Inputs:
        images: dict[str, Input] = {image.key: image for image in self._expected[0]}
        prompts: dict[str, Input] = {text_key(prompt): prompt for prompt in self._expected[1]}
        expected: Inputs = {}
        if self._facts.get("layers"):  # First, since their pass gives the output too.
            expected["layers"] = images if self._expects_layers else {}
        expected["images"] = images
        if not self._fact("text")["refusal"]:
            expected["prompts"] = prompts
        return {task: inputs | asked.get(task, {}) for task, inputs in expected.items()}

    def _check_version(
        self, task: Task, inputs: Mapping[str, Input], encoder: Callable[[], Encoder]
    ) -> None:
        if task == "layers":
            self._check_version("images", inputs, encoder)
        if task not in self._versions:
            self._versions[task] = current_version(
                self.model.spec.name, encoder(), task, inputs, self._folder, self._pool
            )

    def _fill(
        self,
        task: Task,
        inputs: Mapping[str, Input],
        encoder: Callable[[], Encoder],
        device: DeviceShare,
    ) -> None:
        layers = [OUTPUT, *self._fact("layers")] if task == "layers" else [OUTPUT]
        stores = {layer: self._store(task, layer) for layer in layers}
        missing = partial(self._missing, stores)
        for turn in range(device.shares):  # With several GPUs, each starts on a share of its own.
            share = (device.share + turn) % device.shares
            if keys := missing(
                [key for key in inputs if int(key[:8], 16) % device.shares == share]
            ):
                with locked(
                    f"{self._name}-{share}", None if self.model.key else self._pool.scratch
                ):
                    if keys := missing(keys):  # Another process may have done them meanwhile.
                        part = f" {share + 1}/{device.shares}" * (device.shares > 1)
                        show = partial(self._pool.progress, f"{self.model.spec.name}{part} {task}")
                        blocks = self._blocks(encoder(), task, [inputs[key] for key in keys])
                        save_blocks(blocks, keys, stores, show)

    def _missing(self, stores: Mapping[str, Store], keys: list[str]) -> list[str]:
        """In the order of their digests, which says nothing about labels."""
        return sorted({key for s in stores.values() for key in {*s.missing(keys)} - s.unusable})

    def _blocks(self, encoder: Encoder, task: Task, inputs: list[Input]) -> Iterator[Block]:
        blocks = checked_blocks(self.model.spec.name, encoder, task, inputs)
        label = f"{self.model.spec.source} ({self.model.precision})"
        write_checked(self._folder / LABEL_FILE, label)
        if task != "prompts":
            self._note("runtime", asdict(encoder.runtime))
        yield from blocks

    def _load(self, device: DeviceShare) -> Encoder:
        model, pool = self.model, self._pool
        if not pool.scheduler:
            return model.load(device.device, keep_graph=pool.keep_graphs)
        job = Job(
            spec=model.spec,
            precision=model.precision,
            identity=self._name,
            accelerator=self._kind and pool.accelerator.replace("auto", self._kind),
            keep_graph=pool.keep_graphs,
        )
        return ClusterEncoder(pool.scheduler, job)
