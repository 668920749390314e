"""Runs a tower on the CPU as an OpenVINO graph, converted from its PyTorch module."""

import queue
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from itertools import batched
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
lazy from openvino.frontend.pytorch.fx_decoder import TorchFXPythonDecoder
lazy from torch.utils.flop_counter import FlopCounterMode

from attr_eval.errors import StorageError
from attr_eval.machine.telemetry import import_openvino
from attr_eval.machine.threads import map_in_threads, usable_cores
from attr_eval.models.eager import Eager
from attr_eval.models.encoder import Floats, Precision
from attr_eval.storage.cache import cache_path
from attr_eval.storage.digests import digest_of, read_digest
from attr_eval.storage.files import atomically

# The largest distance from PyTorch's fp32 embedding, as a share of that embedding's length.
TOLERANCES = {"fp32": 1e-4, "bf16": 0.2}
HINTS = {"fp32": "f32", "bf16": "bf16"}
# What a conversion costs, as the amount of work on which the graph wins that time back.
CONVERSION_FLOPS, FLOPS_PER_WEIGHT = 5e11, 5e3
OPERATIONS, WEIGHTS, CHECKSUM = "graph.xml", "graph.bin", "checksum"


class Graph:
    """Each core runs batches of its own, which is faster than sharing one batch among them."""

    def __init__(self, model: Any, precision: Precision) -> None:
        self._streams = usable_cores()
        settings = {
            "INFERENCE_PRECISION_HINT": HINTS[precision],  # Left alone, it picks bf16 if it can.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": self._streams,
            "INFERENCE_NUM_THREADS": self._streams,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
        }
        compiled = import_openvino().Core().compile_model(model, "CPU", settings)
        self._batch_size: int = compiled.input().shape[0]
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self._streams):
            self._idle.put(compiled.create_infer_request())
        # OpenVINO's binding sets up static state on first use, and lets go of the interpreter's
        # lock meanwhile. Two threads that arrive there together wait for each other for ever.
        entry = compiled.input()
        blank = np.zeros(list(entry.shape)[1:], dtype=entry.element_type.to_dtype())
        self._infer([torch.from_numpy(blank)])

    def blocks(self, inputs: Iterable[torch.Tensor], size: int) -> Iterator[list[Floats]]:
        """For about `size` inputs at a time, an array for each of the graph's outputs."""
        batches = batched(inputs, self._batch_size, strict=False)
        results = map_in_threads(self._infer, batches, threads=self._streams)
        with closing(results):
            for block in batched(results, ceil(size / self._batch_size), strict=False):
                yield [np.concatenate(output) for output in zip(*block, strict=True)]

    def _infer(self, inputs: Sequence[torch.Tensor]) -> list[Floats]:
        request = self._idle.get()
        try:
            outputs = request.infer(_filled(inputs, self._batch_size), share_inputs=True)
        finally:
            self._idle.put(request)
        return [rows[: len(inputs)] for rows in outputs.to_tuple()]


def repaying_count(module: torch.nn.Module, sample: torch.Tensor) -> float:
    """From how many inputs on a conversion saves more time than it takes.

    Operations are counted, and nothing is timed, so that the same run always gets the same runtime.
    """
    with FlopCounterMode(display=False) as counter:
        Eager(module, "cpu", "fp32", 1)([sample])
    weights = sum(tensor.numel() for tensor in module.parameters())
    return (CONVERSION_FLOPS + FLOPS_PER_WEIGHT * weights) / max(counter.get_total_flops(), 1)


def graph_folder(*identity: object) -> Path:
    return cache_path("graphs", digest_of([identity, version("openvino")]))


def kept_graph(folder: Path, precision: Precision) -> Graph | None:
    """The graph that an earlier run checked and stored, if it is still just as it was."""
    with suppress(OSError, RuntimeError):
        if (folder / CHECKSUM).read_bytes() == _checksum(folder):
            return Graph(import_openvino().Core().read_model(folder / OPERATIONS), precision)
    return None


def converted_graph(
    module: torch.nn.Module,
    samples: Sequence[torch.Tensor],
    *,
    batch_size: int,
    precision: Precision,
    keep_in: Path | None,
) -> Graph:
    """Raises if the module does not convert, or if the graph disagrees with it on `samples`."""
    model = _convert(module, torch.from_numpy(_filled(samples[:1], batch_size)))
    graph = Graph(model, precision)
    expected = Eager(module, "cpu", "fp32", batch_size)(samples)
    [found] = graph.blocks(samples, len(samples))
    for ours, theirs in zip(found, expected, strict=True):
        distances = np.linalg.norm(ours - theirs, axis=1)
        if not np.all(distances <= TOLERANCES[precision] * np.linalg.norm(theirs, axis=1)):
            raise ValueError("the graph's embeddings differ from PyTorch's")
    if keep_in:
        # On a full disk the next run converts again, which loses only time.
        with suppress(StorageError, RuntimeError), atomically(keep_in) as partial:
            partial.mkdir()
            import_openvino().save_model(model, partial / OPERATIONS, compress_to_fp16=False)
            (partial / CHECKSUM).write_bytes(_checksum(partial))
    return graph


def _convert(module: torch.nn.Module, example: torch.Tensor) -> Any:
    """Call the front end itself: `convert_model` reports usage."""
    openvino = import_openvino()
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        program = torch.export.export(module, (example,))
    decoder = TorchFXPythonDecoder.from_exported_program(program, dynamic_shapes=False)
    front_end = openvino.frontend.FrontEndManager().load_by_framework("pytorch")
    return front_end.convert(front_end.load(decoder))


def _filled(inputs: Sequence[torch.Tensor], size: int) -> Any:
    """A graph takes one batch size, so a short batch repeats its last input."""
    arrays = [tensor.numpy() for tensor in inputs]
    return np.stack(arrays + arrays[-1:] * (size - len(arrays)))


def _checksum(folder: Path) -> bytes:
    return digest_of([read_digest(folder / name) for name in (OPERATIONS, WEIGHTS)]).encode()
