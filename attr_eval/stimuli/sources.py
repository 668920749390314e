"""Open what --stimuli and --photos name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attr_eval.errors import NotMeasurable, OptionError, StimulusError, unknown
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.design import ATTRIBUTES, QUICK_CLASSES
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import RenderSettings, read_settings
from attr_eval.stimuli.table import ImageSet
lazy from attr_eval.stimuli.datasets.authors import download_authors, read_authors
lazy from attr_eval.stimuli.datasets.konkle import download_konkle, read_konkle
lazy from attr_eval.stimuli.manifest import read_manifest

Source = RenderedSource | ImageSet
MANIFEST_ENDINGS = (".csv", ".tsv", ".txt")


def open_stimuli(
    text: str, further_attributes: Sequence[str] = (), progress: Progress = silent
) -> Source:
    path = Path(text).expanduser()
    if path.suffix.lower() in MANIFEST_ENDINGS:
        return read_manifest(path, further_attributes)
    for column in further_attributes:
        if column not in ATTRIBUTES:
            raise OptionError(f"--attribute {column} needs --stimuli with a manifest that has it.")
    if text == "builtin":
        return RenderedSource(RenderSettings())
    if text == "paper" or text.startswith("paper:"):
        return _dataset("--stimuli", text, read_authors, download_authors)
    if path.suffix.lower() == ".toml":
        source = RenderedSource(read_settings(path))
        source.check_shapes()
        return source
    raise OptionError(
        f"Unknown source of images {text!r}. Give builtin, paper, paper:DIR, a .toml file of "
        "render settings or a .csv manifest."
    )


def open_photos(text: str) -> ImageSet:
    if text == "konkle" or text.startswith("konkle:"):
        return _dataset("--photos", text, read_konkle, download_konkle)
    if text.lower().endswith(MANIFEST_ENDINGS):
        return read_manifest(Path(text).expanduser())
    raise OptionError(f"Unknown --photos {text!r}. Give konkle, konkle:DIR or a .csv manifest.")


def _dataset(
    option: str, text: str, read: Callable[[Path], ImageSet], download: Callable[[], ImageSet]
) -> ImageSet:
    name, _, folder = text.partition(":")
    try:
        return read(Path(folder).expanduser()) if folder else download()
    except NotMeasurable as error:
        raise StimulusError(
            f"{error} Put the images and their label file in a folder, and pass "
            f"{option} {name}:DIR."
        ) from error


def choose_classes(text: str, known: Sequence[str]) -> tuple[str, ...]:
    """Read the value of --classes. An empty one means every class."""
    chosen: set[str] = set()
    for name in filter(None, (clean_label(name, "class") for name in text.split(","))):
        chosen.update(QUICK_CLASSES if name == "quick" and name not in known else [name])
    for name in sorted(chosen - set(known)):
        raise OptionError(unknown("class", name, known))
    return tuple(sorted(chosen or known))


def load_classes(source: Source, classes: Sequence[str], progress: Progress = silent) -> ImageSet:
    """The source's images of those of the classes that it has."""
    if isinstance(source, ImageSet):
        return source.of_classes(classes)
    return source.load([name for name in classes if name in source.classes], progress)
