"""A folder of class folders, whose subfolders and file names give the attributes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path

from attr_eval.errors import StimulusError
from attr_eval.stimuli.checking import ImageRow, own_images
from attr_eval.stimuli.design import ATTRIBUTES, COLORS, SIZES, TEXTURES
from attr_eval.stimuli.labels import clean_column, clean_label
from attr_eval.stimuli.sheet import MAX_ROWS
from attr_eval.stimuli.table import ImageSet

WORDS = {"color": {*COLORS, "black", "white"}, "size": {*SIZES}, "texture": {*TEXTURES}}
# A phone's HEIC is listed so that it is refused by name, and not passed over.
IMAGE_ENDING = re.compile(r"\.(a?png|jpe?g|jfif|webp|avif|tiff?|bmp|gif|hei[cf])", re.IGNORECASE)
NAMED_VALUE = re.compile(r"([^\W_]+)=([^_]+)")
SPLITS = {"train", "test", "val", "valid", "validation"}


def read_class_folders(
    folder: Path, further_attributes: Sequence[str] = (), *, pad: bool = True
) -> ImageSet:
    files, counts = [], Counter({"used": 0})
    for file in _files_under(folder):
        if not IMAGE_ENDING.fullmatch(file.suffix):
            counts["set aside: not named as an image"] += 1
        elif len(file.parts) == 1:
            counts["set aside: not in a class's folder"] += 1
        else:
            files.append(file)
    if not files or all(file.parts[0].lower() in SPLITS and file.parts[2:] for file in files):
        raise StimulusError(
            f"{folder} has no class folders with images, and no manifest.csv or metadata.csv. Give "
            "the folder that holds one for each class, such as the one for a dataset's split."
        )

    levels = _subfolder_columns(files)
    # A word in a few names is chance, such as the "_large" of a picture saved from the web.
    usage = Counter(column for file in files for column in _values(file, levels, WORDS.keys()))
    worded = {column for column in WORDS if usage[column] > len(files) / 2}
    wanted = {*ATTRIBUTES, "variant", *further_attributes}
    rows = []
    for file in sorted(files):
        values = _values(file, levels, worded)
        labels = {"class": clean_label(file.parts[0], "class")}
        labels |= {name: min(found) for name, found in values.items() if len(found) == 1}
        labels = {name: label for name, label in labels.items() if name in {"class", *wanted}}
        unclear = " or ".join(sorted(values.keys() & wanted - labels.keys()))
        counts[f"used, but with no {unclear}: the name has several" if unclear else "used"] += 1
        rows.append(ImageRow(0, file.as_posix(), str(folder.absolute() / file), labels))
    images = own_images(folder, rows, [], further_attributes, pad=pad)
    untested = sorted(usage.keys() - {*images.attributes, "variant"})
    return replace(images, row_counts=dict(counts), untested=tuple(untested))


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise StimulusError(f"Cannot read {error.filename}: {error.strerror}.") from error

    count = 0
    for parent, folders, files in folder.walk(on_error=refuse, follow_symlinks=True):
        inner = parent.relative_to(folder)
        if (count := count + len(files) + len(folders)) > MAX_ROWS:
            raise StimulusError(f"{folder} has over {MAX_ROWS:,} files. Give a smaller folder.")
        # A link may lead back to a folder on the way here.
        above = {(folder / step).resolve() for step in (inner, *inner.parents)}
        folders[:] = [n for n in folders if _shown(n) and (parent / n).resolve() not in above]
        yield from (inner / name for name in files if _shown(name))


def _shown(name: str) -> bool:
    return not name.startswith(".") and name not in {"__MACOSX", "Thumbs.db", "desktop.ini"}


def _subfolder_columns(files: Sequence[Path]) -> dict[int, str]:
    """The attribute of each level of subfolders: `teal` is a color if it stands beside `red`."""
    columns = defaultdict[int, set[str]](set)
    for parent in {file.parent for file in files}:
        for level, name in enumerate(parent.parts[1:]):
            columns[level] |= {key for key in WORDS if clean_label(name, key) in WORDS[key]}
    return {level: found.pop() for level, found in columns.items() if len(found) == 1}


def _values(file: Path, levels: dict[int, str], worded: Set[str]) -> dict[str, set[str]]:
    """What the path says of each column. The name that is nearest the class decides.

    Known words count only for the columns in `worded`.
    """
    class_name, *subfolders = file.parent.parts
    values: dict[str, set[str]] = {}
    for level, name in enumerate([*subfolders, file.stem]):
        found = defaultdict(set)
        for key, value in NAMED_VALUE.findall(name):
            found[clean_column(key)].add(clean_label(value, clean_column(key)))
        if not found and level < len(subfolders) and level in levels:
            found[levels[level]].add(clean_label(name, levels[level]))
        else:
            # The class's own name is no color: orange/orange_01.png.
            words = set(_words(NAMED_VALUE.sub("", name)) - _words(class_name))
            for column in worded - found.keys():
                if known := words & WORDS[column]:
                    found[column] = known
        values = found | values
    return values


def _words(name: str) -> Counter[str]:
    return Counter(clean_label(word, "color") for word in re.findall(r"[^\W\d_]+", name))
