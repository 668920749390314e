"""Runs a tower in PyTorch: on GPUs, and on CPUs where a graph is of no use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from attr_eval.errors import ModelError
from attr_eval.models.encoder import Floats, Precision

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def computing(device: str, precision: Precision) -> Iterator[None]:
    """Compute in this precision whatever the caller has set, and leave its settings as found."""
    backends: Any = torch.backends
    switches = [backends.mkldnn.matmul, backends.mkldnn.conv]
    switches += [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    # Convolutions on CUDA default to TF32, which keeps 10 of fp32's 23 bits.
    lowered = [
        (switch, switch.fp32_precision)
        for switch in switches
        if switch.fp32_precision not in {"ieee", "none"}
    ]
    autocast = torch.autocast(
        torch.device(device).type, DTYPES.get(precision), enabled=precision in DTYPES
    )
    try:
        for switch, _ in lowered:
            switch.fp32_precision = "ieee"
        with torch.no_grad(), autocast, torch.random.fork_rng(devices=[]):
            yield
    finally:
        for switch, before in lowered:
            switch.fp32_precision = before


class Eager:
    """Runs a module that returns a tuple of tensors, and gives an array for each."""

    def __init__(
        self, module: torch.nn.Module, device: str, precision: Precision, batch_size: int
    ) -> None:
        self._module = module.to(device)
        self._device = device
        self._precision = precision
        self._batch_size = batch_size

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[Floats]:
        """Inputs of one shape run together, so that no prompt needs padding."""
        by_shape = defaultdict(list)
        for index, tensor in enumerate(inputs):
            by_shape[tensor.shape].append(index)
        rows: dict[int, tuple[Floats, ...]] = {}
        for waiting in by_shape.values():
            while waiting:
                batch = waiting[: self._batch_size]
                try:
                    embedded = self._forward([inputs[index] for index in batch])
                except RuntimeError as error:
                    # Apple's GPUs raise no class of their own for this.
                    if "out of memory" not in str(error):
                        raise
                    self._shrink(len(batch))
                else:
                    rows.update(zip(batch, zip(*embedded, strict=True), strict=True))
                    del waiting[: len(batch)]
        in_order = (rows[index] for index in range(len(inputs)))
        return [np.stack(output) for output in zip(*in_order, strict=True)]

    def _forward(self, inputs: list[torch.Tensor]) -> list[Floats]:
        batch = torch.empty(
            (len(inputs), *inputs[0].shape),
            dtype=inputs[0].dtype,
            device="cpu",
            pin_memory=self._device.startswith("cuda"),
        )
        torch.stack(inputs, out=batch)
        with computing(self._device, self._precision):
            outputs = self._module(batch.to(self._device, non_blocking=batch.is_pinned()))
        return [output.float().cpu().numpy() for output in outputs]

    def _shrink(self, failed_size: int) -> None:
        if failed_size == 1:
            raise ModelError(
                f"{self._device} has too little free memory for a single item. Free some, or "
                "use --accelerator cpu."
            )
        self._batch_size = failed_size // 2
