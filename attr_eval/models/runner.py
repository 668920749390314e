"""Loads a model on first use, and sends each tower to the fastest runtime that is exact."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image

from attr_eval.errors import ModelError
from attr_eval.machine.failures import WRAP_IT, explained, summary
from attr_eval.machine.threads import map_in_threads, usable_cores
from attr_eval.models.eager import Eager
from attr_eval.models.encoder import Floats, Precision, Runtime, TextAbility
from attr_eval.models.files import Files
from attr_eval.models.graph import Graph, converted_graph, graph_folder, kept_graph
from attr_eval.models.kinds import kind_named
from attr_eval.models.network import Network, Tower
from attr_eval.models.quiet import quietly
from attr_eval.models.spec import ModelSpec

MIN_TO_CONVERT = 48  # Converting takes about as long as it saves on this many items.
CHECKED_ITEMS = 2
MAX_DECODERS = 16  # Each holds a whole photo.
GPU_BATCH = 128

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Sizes:
    graph_batch: int
    cpu_batch: int
    block: int  # Rows yielded at a time on a CPU.
    threads: int


class NetworkEncoder:
    def __init__(
        self,
        spec: ModelSpec,
        files: Files,
        *,
        key: str,
        device: str,
        precision: Precision,
        keep_graph: bool,
        require_unchanged: Callable[[], None],
    ) -> None:
        self._spec = spec
        self._files = files
        self._key = key
        self._device = device
        self._precision = precision
        self._keep_graph = keep_graph
        self._require_unchanged = require_unchanged

    def __del__(self) -> None:
        """PyTorch keeps freed GPU memory for this process, while other workers wait for it."""
        device = self._device
        if device != "cpu" and not sys.is_finalizing():
            vars(self).clear()
            torch.get_device_module(device).empty_cache()

    @property
    def text_ability(self) -> TextAbility:
        if kind_named(self._spec.kind).reads_text(self._spec):
            return self._network.text_ability
        return TextAbility(refusal=f"{self._spec.name} has no text encoder.")

    @property
    def layers(self) -> list[str]:
        return list(self._images._tower.layers)

    @property
    def runtime(self) -> Runtime:
        return Runtime(name="openvino" if self._images._graph else "pytorch")

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        raise NotImplementedError

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        with explained(f"{self._spec.name} failed on images", WRAP_IT):
            yield from self._images.embed(images)

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        with explained(f"{self._spec.name} failed on prompts", WRAP_IT):
            yield from self._texts.embed(prompts)

    @cached_property
    def _network(self) -> Network:
        try:
            with self._loading():
                network = kind_named(self._spec.kind).build(self._spec, self._files)
        finally:
            # After the reading, so that a write in the middle of it is noticed too.
            self._require_unchanged()
        return network

    @cached_property
    def _images(self) -> TowerRunner:
        build = self._network.images
        with self._loading():
            tower = build()
        # One image at a time is as fast as any batch, and no image can affect another.
        threads = min(usable_cores(), MAX_DECODERS)
        sizes = Sizes(graph_batch=1, cpu_batch=8, block=32, threads=threads)
        folder = graph_folder(self._key) if self._keep_graph else None
        return TowerRunner(tower, sizes, self._device, self._precision, folder)

    @cached_property
    def _texts(self) -> TowerRunner:
        if self.text_ability.refusal or self._network.texts is None:
            raise ModelError(self.text_ability.refusal)
        # One thread, since a tokenizer may change its own settings during a call.
        sizes = Sizes(graph_batch=4, cpu_batch=64, block=128, threads=1)
        return TowerRunner(self._network.texts, sizes, self._device, self._precision, None)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        failed = f"{self._spec.name}: {self._spec.source} does not load"
        with explained(failed, WRAP_IT), quietly(), torch.random.fork_rng(devices=[]):
            yield


class TowerRunner:
    def __init__(
        self, tower: Tower, sizes: Sizes, device: str, precision: Precision, folder: Path | None
    ) -> None:
        """`folder` is where the converted graph is kept, if anywhere."""
        tower.module.eval().requires_grad_(False)
        on_cpu = device == "cpu"
        self._tower = tower
        self._sizes = sizes
        self._precision = precision
        self._folder = folder
        self._block = sizes.block if on_cpu else GPU_BATCH
        self._eager = Eager(
            tower.module, device, precision, sizes.cpu_batch if on_cpu else GPU_BATCH
        )
        self._may_convert = on_cpu and tower.fixed_shape
        # A kept graph serves even a few items, so that a resumed run gives the very same rows.
        self._graph = kept_graph(folder, precision) if folder and self._may_convert else None

    def embed(self, items: Sequence[Any]) -> Iterator[Floats]:
        with self._prepared(items) as inputs:
            if self._may_convert and not self._graph and len(items) >= MIN_TO_CONVERT:
                samples = list(islice(inputs, CHECKED_ITEMS))
                self._graph = self._convert(samples)
                inputs = chain(samples, inputs)
            if self._graph:
                yield from map(
                    np.stack, batched(self._graph.rows(inputs), self._block, strict=False)
                )
            else:
                yield from map(self._eager, batched(inputs, self._block, strict=False))

    @contextmanager
    def _prepared(self, items: Sequence[Any]) -> Iterator[Iterator[torch.Tensor]]:
        """Decode and shrink in threads, so that only small tensors wait in memory."""
        torch_threads = torch.get_num_threads()
        inputs = map_in_threads(
            lambda index: self._tower.prepare(items[index]),
            range(len(items)),
            threads=self._sizes.threads,
            depth=2 * self._block,
            # Or each would start a team of its own, which spins on the cores that infer.
            start_thread=lambda: torch.set_num_threads(1),
        )
        try:
            with closing(inputs):
                yield inputs
        finally:
            torch.set_num_threads(torch_threads)

    def _convert(self, samples: Sequence[torch.Tensor]) -> Graph | None:
        self._may_convert = False
        try:
            with quietly():
                return converted_graph(
                    self._tower.module,
                    samples,
                    batch_size=self._sizes.graph_batch,
                    precision=self._precision,
                    keep_in=self._folder,
                )
        except Exception as error:
            log.warning("Using PyTorch, which is slower: no graph was made (%s).", summary(error))
            return None
