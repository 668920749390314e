"""Choose the pictures for the page, so that it stays small however many models a run has."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from attr_eval.core.measurement import ErrorExample, Shown
from attr_eval.core.run import ImagesRecord
from attr_eval.report.layout import attributes_first
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.tasks import TaskResult

# Of the thumbnails, before they are written as text. `share` takes a part of the first two.
MAX_EXAMPLE_BYTES, MAX_PICTURE_BYTES, MAX_SAMPLE_BYTES = 520_000, 400_000, 100_000
MAX_EXAMPLES = 120
MAX_EXAMPLES_OF_A_TASK = 2


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class Thumbnails:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files

    def _file(self, shown: Shown) -> Path | None:
        return next((self._files[it] for it in shown.images if it in self._files), None)

    def address(self, shown: Shown) -> str:
        """Of the first that is there, which stands for a whole prototype; "" if none is."""
        file = self._file(shown)
        return data_address(file.read_bytes(), "image/jpeg") if file else ""

    def lacks_any_of(self, sides: Iterable[Shown]) -> bool:
        return any(shown.images and not self._file(shown) for shown in sides)

    def how_many_fit(self, groups: Sequence[Iterable[Shown]], max_bytes: float) -> int:
        for count, group in enumerate(groups):
            max_bytes -= sum(file.stat().st_size for file in map(self._file, group) if file)
            if max_bytes < 0:
                return count
        return len(groups)


@dataclass(frozen=True)
class Example:
    """A trial that a model got wrong."""

    result: TaskResult
    trial: ErrorExample

    @property
    def sides(self) -> list[Shown]:
        return [self.trial.probe, *self.trial.candidates]

    @property
    def chosen(self) -> int:
        """The place of the most similar candidate, which in a tie is a wrong one."""
        similarities = self.trial.similarities
        return max(range(len(similarities)), key=lambda place: (similarities[place], place > 0))


def chosen_examples(
    exhibits: Sequence[Exhibit], thumbnails: Thumbnails, share: float
) -> list[Example]:
    """In the order of the figures. Each task gets one trial before any gets a second."""
    offers = []
    for exhibit in attributes_first(exhibits):
        for result in exhibit.measured:
            found = (it.measurement for it in result.cases if it.measurement and not it.case.layer)
            trials = [trial for measurement in found for trial in measurement.lost_trials]
            for turn, trial in enumerate(trials[:MAX_EXAMPLES_OF_A_TASK]):
                offers.append(((turn, exhibit.protocol == "described"), Example(result, trial)))
    best = sorted(range(len(offers)), key=lambda place: offers[place][0])[:MAX_EXAMPLES]
    count = thumbnails.how_many_fit([offers[at][1].sides for at in best], share * MAX_EXAMPLE_BYTES)
    return [offers[at][1] for at in sorted(best[:count])]


def chosen_pictures(
    exhibits: Sequence[Exhibit], thumbnails: Thumbnails, share: float
) -> dict[str, list[Shown]]:
    """A measurement's own pictures, by task id. Each test gets one model's before any gets two."""
    offers = [
        (turn, result.task.id, result.pooled.pictures)
        for exhibit in exhibits
        for panel in exhibit.panels.values()
        for turn, result in enumerate(panel)
        if result.pooled and result.pooled.pictures
    ]
    offers.sort(key=lambda offer: offer[0])
    count = thumbnails.how_many_fit(
        [pictures for *_, pictures in offers], share * MAX_PICTURE_BYTES
    )
    return {task: pictures for _, task, pictures in offers[:count]}


def chosen_samples(
    images: dict[str, ImagesRecord], thumbnails: Thumbnails
) -> dict[str, list[Shown]]:
    chosen = {}
    for kind, record in images.items():
        shown = [Shown(caption=_caption(it.labels), images=[it.image]) for it in record.samples]
        share = (
            MAX_SAMPLE_BYTES if kind in {"synthetic", "photos"} else MAX_SAMPLE_BYTES // len(images)
        )
        chosen[kind] = shown[: thumbnails.how_many_fit([[it] for it in shown], share)]
    return chosen


def _caption(labels: dict[str, str]) -> str:
    values = [value for name, value in labels.items() if name not in {"class", "variant"}]
    return " ".join(filter(None, [*values, labels.get("class")]))
