"""Choose the pictures for the page, so that it stays small however many models a run has."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from attr_eval.core.measurement import ErrorExample
from attr_eval.report.layout import attributes_first
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.tasks import TaskResult

MAX_TRIAL_BYTES = 1_500_000
MAX_TRIALS = 120
MAX_TRIALS_OF_A_TASK = 2


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


class Thumbnails:
    def __init__(self, folder: Path) -> None:
        # Found by listing, so that a digest in run.json is never followed as a path.
        self._files = {path.stem: path for path in folder.glob("*.jpg")}

    def _file(self, digests: Sequence[str]) -> Path | None:
        return next((self._files[digest] for digest in digests if digest in self._files), None)

    def address(self, digests: Sequence[str]) -> str:
        """Of the first that is there, which stands for a whole prototype; "" if none is."""
        file = self._file(digests)
        return data_address(file.read_bytes(), "jpeg") if file else ""

    def bytes_of(self, trial: ErrorExample) -> int:
        files = (self._file(shown.images) for shown in (trial.probe, *trial.candidates))
        return sum(file.stat().st_size for file in files if file)

    def lacks_any_of(self, trial: ErrorExample) -> bool:
        sides = (trial.probe, *trial.candidates)
        return any(shown.images and not self._file(shown.images) for shown in sides)


@dataclass(frozen=True)
class Loss:
    finding: TaskResult
    trial: ErrorExample

    @property
    def chosen(self) -> int:
        """The place of the most similar candidate, which in a tie is a wrong one."""
        similarities = self.trial.similarities
        return max(range(len(similarities)), key=lambda place: (similarities[place], place > 0))


def chosen_losses(exhibits: Sequence[Exhibit], thumbnails: Thumbnails) -> list[Loss]:
    """In the order of the figures. Each task gets one trial before any gets a second."""
    offers = []
    for exhibit in attributes_first(exhibits):
        for finding in exhibit.measured:
            found = (each.measurement for each in finding.cases if each.measurement)
            trials = [trial for measurement in found for trial in measurement.lost_trials]
            for turn, trial in enumerate(trials[:MAX_TRIALS_OF_A_TASK]):
                offers.append(((turn, exhibit.protocol != "released"), Loss(finding, trial)))

    kept, spent = set(), 0
    for place in sorted(range(len(offers)), key=lambda place: offers[place][0])[:MAX_TRIALS]:
        spent += thumbnails.bytes_of(offers[place][1].trial)
        if spent > MAX_TRIAL_BYTES:
            break
        kept.add(place)
    return [loss for place, (_, loss) in enumerate(offers) if place in kept]
