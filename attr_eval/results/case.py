"""What is measured: a task, and a case, which is a task at one seed."""

from dataclasses import dataclass
from typing import Literal

Mode = Literal["prototype", "textvision"]
Protocol = Literal["released", "described"]
Images = Literal["synthetic", "photos"]

MODES: tuple[Mode, ...] = ("prototype", "textvision")
PROTOCOLS: tuple[Protocol, ...] = ("released", "described")
IMAGE_KINDS: tuple[Images, ...] = ("synthetic", "photos")
SEEDS = (0, 1, 2)


@dataclass(frozen=True, order=True)
class Task:
    model: str
    attribute: str
    mode: Mode
    protocol: Protocol = "released"
    images: Images = "synthetic"
    adjective: str = ""  # A size synonym, which stands in the prompt for the size's name.

    @property
    def id(self) -> str:
        return self._id("")

    def _id(self, seed: str) -> str:
        photos = "photos" if self.images == "photos" else ""
        parts = (self.model, self.attribute, self.mode, seed, self.protocol, photos, self.adjective)
        return "-".join(filter(None, parts))

    def at(self, seed: int) -> Case:
        return Case(
            self.model, self.attribute, self.mode, self.protocol, self.images, self.adjective, seed
        )


@dataclass(frozen=True, order=True)
class Case(Task):
    seed: int = 0

    @property
    def id(self) -> str:
        return self._id(f"seed{self.seed}")

    @property
    def task(self) -> Task:
        return Task(
            self.model, self.attribute, self.mode, self.protocol, self.images, self.adjective
        )
