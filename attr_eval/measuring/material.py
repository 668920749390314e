"""The images of a run, arranged for its tests. Loaded once, and shared by all its models."""

from collections.abc import Sequence
from dataclasses import dataclass

from attr_eval.errors import NotMeasurable
from attr_eval.options import Options
from attr_eval.progress import Progress, silent
from attr_eval.results.case import Images, Task
from attr_eval.scoring.labels import Labels
from attr_eval.stimuli.design import ATTRIBUTES, CLASS_TEST_CLASSES, MIN_CLASSES, TEXTURES
from attr_eval.stimuli.labels import clean_column
from attr_eval.stimuli.sources import (
    Source,
    choose_classes,
    load_classes,
    open_photos,
    open_stimuli,
)
from attr_eval.stimuli.table import ImageSet, LabelledImage


@dataclass(frozen=True, eq=False)
class Lineup:
    """The images that a test draws from, in an order that does not depend on their source's."""

    images: Sequence[LabelledImage]
    labels: Labels


class Material:
    def __init__(
        self, sources: dict[Images, Source], classes: Sequence[str], progress: Progress = silent
    ) -> None:
        self.sources = sources
        self.classes = classes
        self.loaded: dict[Images, ImageSet] = {}
        self._progress = progress
        self._lineups: dict[tuple[Images, bool], Lineup] = {}

    @classmethod
    def open(cls, options: Options, progress: Progress = silent) -> Material:
        """Check the sources and the classes. Nothing is rendered yet."""
        further = [clean_column(column) for column in options.attributes]
        sources: dict[Images, Source] = {"synthetic": open_stimuli(options.stimuli, further)}
        if options.photos:
            sources["photos"] = open_photos(options.photos)
        known = sorted({name for source in sources.values() for name in source.classes})
        return cls(sources, choose_classes(options.classes, known), progress)

    def with_classes(self, classes: Sequence[str]) -> Material:
        return Material(self.sources, classes, self._progress)

    def images(self, kind: Images) -> ImageSet:
        if kind not in self.sources:
            raise NotMeasurable("No real photos were given. Add --photos konkle.")
        if kind not in self.loaded:
            self.loaded[kind] = load_classes(self.sources[kind], self.classes, self._progress)
        return self.loaded[kind]

    def lineup(self, task: Task) -> Lineup:
        key = (task.images, task.attribute == "class")
        if key not in self._lineups:
            images = self.images(task.images)
            if task.attribute == "class":
                images = _for_class_tests(images, task.images)
            self._lineups[key] = _line_up(images)
        return self._lineups[key]


def _for_class_tests(images: ImageSet, kind: Images) -> ImageSet:
    if images.origin != "own":
        images = images.of_classes(CLASS_TEST_CLASSES)
    if kind == "synthetic" and set(images.column("texture")) == set(TEXTURES):
        smooth = images.where(lambda image: image.label("texture") == "smooth")
        if images.origin != "own" or smooth.classes == images.classes:
            images = smooth
    if len(images.classes) < MIN_CLASSES:
        among = "" if images.origin == "own" else " of the paper's 23"
        raise NotMeasurable(
            f"A class test needs {MIN_CLASSES} classes{among}, and there are "
            f"{len(images.classes)} in the {kind} set. Select more with --classes."
        )
    return images


def _line_up(images: ImageSet) -> Lineup:
    columns = list(dict.fromkeys(["class", *ATTRIBUTES, *images.attributes, "variant"]))
    ordered = sorted(
        images.images, key=lambda image: (*map(image.label, columns), image.name, image.digest)
    )
    table = {column: [image.label(column) for image in ordered] for column in columns}
    return Lineup(ordered, Labels(table, images.attributes))
