"""The images of a run. Each set is loaded once, and shared by all models and experiments."""

from collections.abc import Callable, Sequence
from typing import Self

from attr_eval.core.labels import Labels
from attr_eval.errors import NotMeasurable
from attr_eval.options import Options
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.labels import clean_column
from attr_eval.stimuli.sources import (
    Source,
    choose_classes,
    load_classes,
    open_photos,
    open_stimuli,
)
from attr_eval.stimuli.table import ImageSet


class Stimuli:
    """`sources` has "synthetic" for --stimuli, and perhaps "photos" for --photos."""

    def __init__(
        self, sources: dict[str, Source], classes: Sequence[str], progress: Progress = silent
    ) -> None:
        self.sources = sources
        self.classes = classes
        self.progress = progress
        self.attributes = sources["synthetic"].attributes
        self.loaded: dict[str, ImageSet] = {}
        self._labels: dict[object, Labels] = {}

    @classmethod
    def open(cls, options: Options, progress: Progress = silent) -> Self:
        """Check the sources and the classes. Nothing is rendered yet."""
        further = [clean_column(column) for column in options.attributes]
        sources: dict[str, Source] = {"synthetic": open_stimuli(options.stimuli, further, progress)}
        if options.photos:
            sources["photos"] = open_photos(options.photos)
        known = sorted({name for source in sources.values() for name in source.classes})
        return cls(sources, choose_classes(options.classes, known), progress)

    def images(
        self, kind: str = "synthetic", make: Callable[[], ImageSet] | None = None
    ) -> ImageSet:
        """An experiment with images of its own gives them a name, and the way to `make` them."""
        if kind not in self.loaded:
            if make:
                self.loaded[kind] = make()
            elif kind in self.sources:
                self.loaded[kind] = load_classes(self.sources[kind], self.classes, self.progress)
            else:
                raise NotMeasurable("No real photos were given. Add --photos konkle.")
        return self.loaded[kind]

    def labels(self, kind: str = "synthetic", make: Callable[[], ImageSet] | None = None) -> Labels:
        return self.subset(kind, lambda: Labels(self.images(kind, make)))

    def subset(self, key: object, select: Callable[[], Labels]) -> Labels:
        """Select once under `key`, so that all cases on these images share their embeddings."""
        if key not in self._labels:
            self._labels[key] = select()
        return self._labels[key]
