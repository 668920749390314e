"""Loads a model on first use, and sends each tower to the fastest runtime that is exact."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, islice
from math import inf
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image, new

from attr_eval.errors import AttrEvalError, ModelError
from attr_eval.machine.failures import WRAP_IT, explained, summary
from attr_eval.machine.threads import map_in_threads, usable_cores
from attr_eval.models.eager import Eager
from attr_eval.models.encoder import OUTPUT, Floats, Precision, Runtime, TextAbility
from attr_eval.models.files import Files
from attr_eval.models.graph import converted_graph, graph_folder, kept_graph, repaying_count
from attr_eval.models.kinds import kind_named
from attr_eval.models.network import Network, Tower, WithLayers
from attr_eval.models.quiet import quietly
from attr_eval.models.spec import ModelSpec

CHECKED_ITEMS = 2
MAX_DECODERS = 16  # Each holds a whole photo.
GPU_BATCH = 128
CHECK_THE_GPU = "Check the GPU's free memory and its driver, or use --accelerator cpu."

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
        self._expected = 0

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

    @cached_property
    def layers(self) -> list[str]:
        """A blank image shows whether the layers that the loader named can be read."""
        with self._running("images"):
            return self._images.layers(new("RGB", (224, 224)))

    @property
    def runtime(self) -> Runtime:
        return self._images.runtime

    def expect(self, count: int) -> None:
        self._expected = count

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        for block in self.embed_layers(images):
            yield block[OUTPUT]

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        with self._running("images"):
            yield from self._images.embed(images, self._expected, log.warning)

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        with self._running("prompts"):
            # A run records only the runtime of its images, so this one is a warning.
            for block in self._texts.embed(prompts, self._expected, warnings.warn):
                yield block[OUTPUT]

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
        return self._runner("images", tower, sizes)

    @cached_property
    def _texts(self) -> TowerRunner:
        if self.text_ability.refusal or self._network.texts is None:
            raise ModelError(self.text_ability.refusal)
        # One thread, since a tokenizer may change its own settings during a call.
        sizes = Sizes(graph_batch=4, cpu_batch=64, block=128, threads=1)
        return self._runner("prompts", self._network.texts, sizes)

    def _runner(self, items: str, tower: Tower, sizes: Sizes) -> TowerRunner:
        folder = graph_folder(self._key, items, list(tower.layers)) if self._keep_graph else None
        label = f"{self._spec.name}'s {items}"
        return TowerRunner(label, tower, sizes, self._device, self._precision, folder)

    def _running(self, items: str) -> AbstractContextManager[None]:
        advice = WRAP_IT if self._device == "cpu" else CHECK_THE_GPU
        return explained(f"{self._spec.name} failed on {items}", advice)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        failed = f"{self._spec.name}: {self._spec.source} does not load"
        with explained(failed, WRAP_IT), quietly(), torch.random.fork_rng(devices=[]):
            yield


class TowerRunner:
    def __init__(
        self,
        label: str,
        tower: Tower,
        sizes: Sizes,
        device: str,
        precision: Precision,
        folder: Path | None,
    ) -> None:
        """`folder` is where the converted graph is kept, if anywhere."""
        on_cpu = device == "cpu"
        self._label = label
        self._tower = tower
        self._module = WithLayers(tower).eval().requires_grad_(False)
        self._sizes = sizes
        self._precision = precision
        self._folder = folder
        self._block = sizes.block if on_cpu else GPU_BATCH
        self._eager = Eager(
            self._module, device, precision, sizes.cpu_batch if on_cpu else GPU_BATCH
        )
        may_convert = on_cpu and tower.fixed_shape
        self._convert_from: float | None = None if may_convert else inf  # A number of items.
        self._reason = "its inputs vary in shape" if on_cpu and not may_convert else ""
        # A kept graph serves even a few items, so that a resumed run gives the very same rows.
        self._graph = kept_graph(folder, precision) if folder and may_convert else None

    @property
    def runtime(self) -> Runtime:
        if self._graph:
            return Runtime(name="openvino")
        return Runtime(name="pytorch", reason=self._reason)

    def layers(self, item: object) -> list[str]:
        if not self._tower.layers:
            return []
        [[_, *means]] = self._blocks([self._tower.prepare(item)])
        return list(self._tower.layers) if means else []

    def embed(
        self, items: Sequence[Any], expected: int, warn: Callable[[str], None]
    ) -> Iterator[dict[str, Floats]]:
        with self._prepared(items) as inputs:
            samples = list(islice(inputs, CHECKED_ITEMS))
            if samples and not self._graph:
                self._convert(samples, max(len(items), expected), warn)
            for block in self._blocks(chain(samples, inputs)):
                yield dict(zip([OUTPUT, *self._tower.layers], block, strict=False))

    def _blocks(self, inputs: Iterable[torch.Tensor]) -> Iterator[list[Floats]]:
        if self._graph:
            return self._graph.blocks(inputs, self._block)
        return map(self._eager, batched(inputs, self._block, strict=False))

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

    def _convert(
        self, samples: Sequence[torch.Tensor], count: int, warn: Callable[[str], None]
    ) -> None:
        """Make the graph, if `count` items repay it."""
        try:
            with quietly():
                if self._convert_from is None:
                    self._convert_from = repaying_count(self._module, samples[0])
                    self._reason = "there was too little work to repay a conversion"
                if count >= self._convert_from:
                    self._graph = converted_graph(
                        self._module,
                        samples,
                        batch_size=self._sizes.graph_batch,
                        precision=self._precision,
                        keep_in=self._folder,
                    )
        except AttrEvalError:
            raise
        except Exception as error:
            self._convert_from = inf
            self._reason = f"it does not convert to OpenVINO ({summary(error)})"
            warn(f"PyTorch, which is slower, embeds {self._label}: {self._reason}.")
