"""Which processors a run may use."""

import re

lazy import torch

from attr_eval.errors import OptionError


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
    if chosen := [gpu for gpu in gpus if accelerator in {gpu, gpu.partition(":")[0]}]:
        return chosen
    raise OptionError(
        f"PyTorch finds no {accelerator} device here. "
        f"Give --accelerator one of: {', '.join(['auto', 'cpu', *gpus])}."
    )
