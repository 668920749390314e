"""Whether a folder that attr_eval wrote holds images that the paper's ranges apply to."""

from collections.abc import Sequence
from pathlib import Path

from attr_eval.stimuli.design import ATTRIBUTES, CLASSES
from attr_eval.stimuli.export import CHECKSUMS, Provenance, checksum
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import RenderSettings
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.checked import read_checked
lazy from attr_eval.stimuli.generation.settings import GenerationSettings


def is_standard(images: ImageSet, folder: Path) -> bool:
    """They were made by this release's defaults, and no row or file has changed since."""
    if images.attributes != ATTRIBUTES or not set(images.classes) <= set(CLASSES):
        return False
    default = default_provenance(images.origin, images.classes)
    # The weights may be a copy in any folder.
    settings = {key: images.settings[key] for key in images.settings.keys() - {"model", "weights"}}
    made = (images.origin, settings, images.shapes)
    if made != (default.origin, default.settings, default.shapes):
        return False
    return bool(read_checked(folder / CHECKSUMS) == sorted(map(checksum, images.images)))


def default_provenance(origin: str, classes: Sequence[str]) -> Provenance:
    if origin == "generated":
        recipe = GenerationSettings(clone=Path())
        return Provenance(origin="generated", settings=recipe.model_dump(mode="json"))
    source = RenderedSource(RenderSettings())
    shapes = source.shape_digests(classes)
    return Provenance(origin="builtin", settings=source.recorded_settings, shapes=shapes)
