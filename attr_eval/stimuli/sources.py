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
lazy from attr_eval.stimuli.class_folders import read_class_folders
lazy from attr_eval.stimuli.datasets.authors import download_authors, read_authors
lazy from attr_eval.stimuli.datasets.konkle import download_konkle, read_konkle
lazy from attr_eval.stimuli.manifest import read_manifest

Source = RenderedSource | ImageSet
MANIFEST_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
MANIFEST_NAMES = ("manifest.csv", "metadata.csv", "manifest.xlsx")
OWN_IMAGES = "a .csv or .xlsx manifest, or a folder of class folders"


def open_stimuli(
    text: str, further_attributes: Sequence[str] = (), progress: Progress = silent
) -> Source:
    is_paper = text.partition(":")[0] == "paper"
    if text != "builtin" and not is_paper and (own := _own(text, further_attributes, pad=True)):
        return own
    for column in further_attributes:
        if column not in ATTRIBUTES:
            raise OptionError(f"--attribute {column} needs --stimuli with a manifest that has it.")
    if text == "builtin":
        return RenderedSource(RenderSettings())
    if is_paper:
        return _dataset("--stimuli", text, read_authors, lambda: download_authors(progress))
    if text.lower().endswith(".toml"):
        source = RenderedSource(read_settings(Path(text).expanduser()))
        source.check_shapes()
        return source
    raise OptionError(
        f"Unknown source of images {text!r}. Give builtin, paper, paper:DIR, a .toml file of "
        f"render settings, {OWN_IMAGES}."
    )


def open_photos(text: str) -> ImageSet:
    """Photos are never padded: each model crops them in its own way, as in the paper."""
    if text.partition(":")[0] == "konkle":
        return _dataset("--photos", text, read_konkle, download_konkle)
    if own := _own(text, (), pad=False):
        return own
    raise OptionError(f"Unknown --photos {text!r}. Give konkle, konkle:DIR, {OWN_IMAGES}.")


def _own(text: str, further_attributes: Sequence[str], *, pad: bool) -> ImageSet | None:
    path = Path(text).expanduser()
    if text and path.is_dir():
        tables = [name for name in MANIFEST_NAMES if (path / name).exists()]
        if not tables:
            return read_class_folders(path, further_attributes, pad=pad)
        if len(tables) > 1:
            raise OptionError(f"{path} holds {' and '.join(tables)}. Name the one to use.")
        path /= tables[0]
    is_table = path.suffix.lower() in MANIFEST_ENDINGS
    return read_manifest(path, further_attributes, pad=pad) if is_table else None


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
