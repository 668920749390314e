"""Make a set of images with a model that draws and edits, as the paper's authors did."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from attr_eval.errors import OptionError
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.design import SIZES, TEXTURES
from attr_eval.stimuli.export import Provenance
from attr_eval.stimuli.generation.folder import BASES, OutputFolder
from attr_eval.stimuli.generation.recipe import MakeImage, Recipe, distance_from_bin, pixel_share
from attr_eval.stimuli.generation.settings import GenerationSettings
from attr_eval.stimuli.generation.weights import find_weights
from attr_eval.stimuli.labels import file_name
from attr_eval.stimuli.sources import choose_classes
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import read_digest
from attr_eval.storage.settings import read_toml
lazy from attr_eval.stimuli.generation.backends import Generator

__all__ = ["generate"]

LABEL = "Generating images"


def generate(
    settings_file: Path,
    out: Path,
    *,
    classes: Sequence[str] = (),
    part: tuple[int, int] = (1, 1),
    accelerator: str = "auto",
    progress: Progress = silent,
) -> list[str]:
    """Make the images that `out` lacks. Returns those of these classes that miss their size's bin.

    `part=(2, 4)` takes the second of four shares of the classes.
    """
    number, parts = part
    if not 1 <= number <= parts:
        raise OptionError(f"There is no part {number} of {parts}. Count the parts from 1.")
    settings = read_toml(settings_file, GenerationSettings)
    chosen = choose_classes(",".join(classes), settings.classes)[number - 1 :: parts]
    if not chosen:
        raise OptionError(f"Part {number} of {parts} has no class to do. Split into fewer parts.")
    weights = find_weights(settings.model, settings_file.parent)
    recorded = {
        "model": weights.name,
        "weights": weights.digest,
        **settings.model_dump(mode="json"),
    }
    folder = OutputFolder(out, Provenance(origin="generated", settings=recorded))

    @cache
    def generator() -> MakeImage:
        """Loaded for the first missing image, so that a finished folder needs no GPU."""

        return Generator(settings, weights.folder, settings_file.parent, accelerator)

    recipe = Recipe(settings, lambda *request: generator()(*request))
    total = len(chosen) * len(_bases(settings)) * len(settings.colors)
    done, missed = 0, []
    progress(LABEL, done, total)
    for name in chosen:
        images = []
        for image, share in _fill_class(name, recipe, folder):
            images.append(image)
            if distance_from_bin(share, image.labels["size"]):
                missed.append(image.name)
            progress(LABEL, done := done + 1, total)
        folder.add_class(images)
    return sorted(missed)


def _bases(settings: GenerationSettings) -> list[dict[str, str]]:
    variants = range(1, len(settings.words.styles) + 1)
    return [
        {"size": size, "texture": texture, "variant": str(variant)}
        for size, texture, variant in itertools.product(SIZES, TEXTURES, variants)
    ]


def _fill_class(
    name: str, recipe: Recipe, folder: OutputFolder
) -> Iterator[tuple[LabelledImage, float]]:
    """Each image of the class, made if need be, with its share of the pixels."""
    for form in _bases(recipe.settings):
        gray = {"class": name, "color": "gray", **form}
        base_name, base = f"{BASES}/{file_name(gray)}", None
        for color in recipe.settings.colors:
            labels = {**gray, "color": color}
            file = file_name(labels)
            if not (image := folder.read(file)):
                base = base or folder.read(base_name) or folder.save(base_name, recipe.base(gray))
                image = folder.save(file, recipe.recolor(base, labels))
            share, path = pixel_share(image), folder.path / file
            labels["pixel_share"] = f"{share:.4f}"
            yield LabelledImage(file, str(path), read_digest(path), labels), share
