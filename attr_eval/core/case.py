"""What is measured: a task, and a case, which is a task at one seed."""

from dataclasses import dataclass, replace

SEEDS = (0, 1, 2)
DEFAULT_EXPERIMENT = "paper"
BY_PROTOTYPE, BY_TEXT = "prototype", "textvision"
OUTPUT = "output"  # The layer whose rows are the model's embeddings.


@dataclass(frozen=True, order=True)
class Task:
    model: str
    attribute: str
    mode: str
    protocol: str = "released"  # Empty outside the paper.
    images: str = "synthetic"  # Those of --stimuli, "photos", or a set of the experiment's own.
    adjective: str = ""  # A size synonym, which stands in the prompt for the size's name.
    experiment: str = DEFAULT_EXPERIMENT
    layer: str = ""

    @property
    def id(self) -> str:
        return self._id("")

    def _id(self, seed: str) -> str:
        photos = "photos" if self.images == "photos" else ""
        experiment = "" if self.experiment in {DEFAULT_EXPERIMENT, self.mode} else self.experiment
        parts = (self.model, self.attribute, self.mode, seed, self.protocol, photos, self.adjective)
        return "-".join(filter(None, (*parts, experiment, self.layer)))

    def at(self, seed: int) -> Case:
        return replace(Case(**vars(self)), seed=seed)


@dataclass(frozen=True, order=True)
class Case(Task):
    seed: int = 0

    @property
    def id(self) -> str:
        return self._id(f"seed{self.seed}")

    @property
    def task(self) -> Task:
        return Task(**{name: value for name, value in vars(self).items() if name != "seed"})
