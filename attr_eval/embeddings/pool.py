"""Where a run's embedding is done, and how its processes take turns on the devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from attr_eval.embeddings.cluster import connect
from attr_eval.machine.devices import usable_devices
from attr_eval.models.model import Model
from attr_eval.progress import Progress, silent
from attr_eval.storage.cache import locked
from attr_eval.storage.checked import read_checked, write_checked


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

    @contextmanager
    def acquire(self, model: Model) -> Iterator[DeviceShare]:
        """Wait for a device. One model with all its cores beats several with a share each."""
        picks_its_own_device = self.scheduler or model.files is None
        devices = ["cpu"] if picks_its_own_device else self._devices()
        share = self.worker % len(devices)
        with locked(f"device-{share}", self.scratch):
            yield DeviceShare(device=devices[share], share=share, shares=len(devices))

    def _devices(self) -> list[str]:
        # Asking imports torch, so one process asks and tells the others.
        answer = self.scratch / "devices.json"
        with locked("devices", self.scratch):
            if (devices := read_checked(answer)) is None:
                write_checked(answer, devices := usable_devices(self.accelerator))
        return list(devices)
