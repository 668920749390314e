"""The paper's recipe: draw a gray object until its size is right, then recolor it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from attr_eval.stimuli.design import SIZE_BINS
from attr_eval.stimuli.generation.settings import GenerationSettings, Stage
from attr_eval.stimuli.pixels import foreground
from attr_eval.storage.digests import digest_of

Labels = Mapping[str, str]
MakeImage = Callable[[Stage, str, int, Image.Image | None], Image.Image]


def pixel_share(image: Image.Image) -> float:
    return float(foreground(np.asarray(image)).mean())


def distance_from_bin(share: float, size: str) -> float:
    """How far a share lies above (positive) or below (negative) the bin of a size; 0 inside it."""
    low, high = SIZE_BINS[size]
    return share - min(max(share, low), high)


@dataclass(frozen=True)
class Recipe:
    settings: GenerationSettings
    make_image: MakeImage

    def base(self, labels: Labels) -> Image.Image:
        """The first candidate that meets its bin, or else the one that came closest."""
        closest = None
        for miss, image in self._candidates(labels):
            if closest is None or miss < closest[0]:
                closest = miss, image
            if not miss:
                break
        assert closest is not None
        return closest[1]

    def recolor(self, base: Image.Image, labels: Labels) -> Image.Image:
        # Gray is edited too, or the traces of editing would tell it from the other colors.
        return self._finished(self._run(self.settings.recolor, labels, base))

    def _candidates(self, labels: Labels) -> Iterator[tuple[float, Image.Image]]:
        for attempt in range(1 + self.settings.retries):
            image, miss = None, 0.0
            for edit in range(1 + self.settings.resizes):
                stage = self.settings.resize if edit else self.settings.base
                change = "smaller" if miss > 0 else "larger"
                image = self._run(stage, {**labels, "change": change}, image, attempt, edit)
                # At the finished resolution, which is what the audit will measure.
                miss = distance_from_bin(pixel_share(self._finished(image)), labels["size"])
                yield abs(miss), image

    def _run(
        self, stage: Stage, labels: Labels, source: Image.Image | None, *turn: int
    ) -> Image.Image:
        words = self.settings.words
        prompt = stage.prompt.format_map(
            {
                **labels,
                "size": getattr(words, labels["size"]),
                "texture": getattr(words, labels["texture"]),
                "style": words.styles[int(labels["variant"]) - 1],
            }
        )
        # From nothing that depends on what was made before, so resuming or splitting is harmless.
        seed = int(digest_of([self.settings.seed, labels, turn])[:15], 16)
        return self.make_image(stage, prompt, seed, source)

    def _finished(self, image: Image.Image) -> Image.Image:
        return image.resize((self.settings.resolution,) * 2, Image.Resampling.LANCZOS)
