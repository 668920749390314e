"""Where a run's embedding is done, and how its processes take turns on the devices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from attr_eval.embeddings.cluster import connect, workers_device_kind
from attr_eval.errors import ModelError, StorageError
from attr_eval.machine.devices import device_signs, kind_of, usable_devices
from attr_eval.models.model import Model
from attr_eval.progress import Progress, silent
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of


@dataclass(frozen=True, kw_only=True)
class DeviceShare:
    """A device that this process has to itself, and which share of the work it starts with."""

    device: str
    share: int = 0
    shares: int = 1


@dataclass(frozen=True, kw_only=True)
class DevicePool:
    scratch: Path  # Shared by the processes of one run, and removed after it.
    accelerator: str = "auto"
    scheduler: str = ""
    worker: int = 0
    keep_graphs: bool = True
    progress: Progress = silent

    def check(self) -> None:
        """Refuse a cluster that does not answer."""
        if self.scheduler:
            with connect(self.scheduler):
                pass

    def device_kind(self, model: Model) -> str:
        """The kind of device that will embed: cpu, cuda or mps, or none if the model picks."""
        if model.files is None:
            return ""
        if self.accelerator != "auto":
            return kind_of(self.accelerator)
        if self.scheduler:
            return str(self.ask_once("cluster", lambda: workers_device_kind(self.scheduler)))
        # Remembered between runs, so that a run from the cache need not import torch.
        return read_checked(_kind_file()) or self._remember_kind()

    @contextmanager
    def acquire(self, model: Model, kind: str) -> Iterator[DeviceShare]:
        """Wait for a device. One model with all its cores beats several with a share each."""
        devices = self._devices() if kind and not self.scheduler else [kind or "cpu"]
        if kind and kind_of(devices[0]) != kind:
            raise ModelError(
                f"{model.spec.name} was to run on {kind}, as earlier runs did, but PyTorch now "
                f"finds {self._remember_kind()}. Run again."
            )
        share = self.worker % len(devices)
        with locked(f"device-{share}", self.scratch):
            yield DeviceShare(device=devices[share], share=share, shares=len(devices))

    def _devices(self) -> list[str]:
        return list(self.ask_once("devices", lambda: usable_devices(self.accelerator)))

    def _remember_kind(self) -> str:
        kind = kind_of(self._devices()[0])
        with suppress(StorageError):  # A read-only cache still serves what it holds.
            write_checked(_kind_file(), kind)
        return kind

    def ask_once(self, question: str, ask: Callable[[], object]) -> Any:
        """The first of a run's processes asks, and the others get its answer."""
        file = self.scratch / f"{question}.json"
        with locked(question, self.scratch):
            if (answer := read_checked(file)) is None:
                write_checked(file, answer := ask())
        return answer


def _kind_file() -> Path:
    return cache_path("digests", f"{digest_of(device_signs())}.json")
