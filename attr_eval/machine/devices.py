"""Which processors a run may use."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

lazy import torch

from attr_eval.errors import OptionError

GPU_FILES = ("nvidia[0-9]*", "kfd", "dxg")  # NVIDIA's, AMD's, and that of WSL.


def check_accelerator(text: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]{1,3})?", text):
        raise OptionError(f"Unknown accelerator {text!r}. Choose auto, cpu, cuda, cuda:N or mps.")


def usable_devices(accelerator: str) -> list[str]:
    """Every device that `accelerator` allows. `auto` prefers CUDA, then Apple's GPU."""
    check_accelerator(accelerator)
    if accelerator == "cpu":
        return ["cpu"]

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{index}" for index in range(count)]
    if torch.backends.mps.is_available():
        gpus.append("mps")
    if accelerator == "auto":
        return gpus or ["cpu"]
    if chosen := [gpu for gpu in gpus if accelerator in {gpu, kind_of(gpu)}]:
        return chosen
    raise OptionError(
        f"PyTorch finds no {accelerator} device here. "
        f"Give --accelerator one of: {', '.join(['auto', 'cpu', *gpus])}."
    )


def kind_of(device: str) -> str:
    """cpu, cuda or mps."""
    return device.partition(":")[0]


def device_signs() -> list[object]:
    """What decides which devices PyTorch finds, as far as that shows without importing it."""
    files = [path.name for name in GPU_FILES for path in Path("/dev").glob(name)]
    masks = {name: value for name, value in os.environ.items() if name.endswith("VISIBLE_DEVICES")}
    return [version("torch"), platform.system(), platform.machine(), sorted(files), masks]
