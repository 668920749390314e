"""The photos of Konkle, Brady, Alvarez and Oliva (2010), with the paper's labels."""

import zipfile
from collections import Counter
from pathlib import Path

from attr_eval.errors import StimulusError
from attr_eval.stimuli.datasets import LABELS_URL
from attr_eval.stimuli.design import CLASS_TEST_CLASSES
from attr_eval.stimuli.gathering import Entry, gather
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.cache import locked
from attr_eval.storage.downloads import download, download_path
from attr_eval.storage.files import atomically

PHOTOS_URL = "http://olivalab.mit.edu/MM/archives/ObjectCategories.zip"
LABELS = "testdata.csv"
TESTDATA_URL = f"{LABELS_URL}/KonkLab/{LABELS}"
MAX_UNPACKED_BYTES = 4 * 2**30
PAPER_NAMES = {
    "breadloaf": "bread",
    "camcorder": "camera",
    "cushion": "pillow",
    "jack-o-lantern": "pumpkin",
    "toyhorse": "horse",
    "toyrabbit": "rabbit",
}


def download_konkle() -> ImageSet:
    labels = download(TESTDATA_URL)
    folder = download_path(PHOTOS_URL).with_suffix("")
    if not folder.exists():
        archive = download(PHOTOS_URL)
        with locked("konkle"):
            if not folder.exists():
                _unpack(archive, folder)
    return read_konkle(folder, labels)


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped, atomically(folder) as partial:
            if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile("it unpacks to far more than the photos take")
            # zipfile drops ".." and roots from names and makes no links, so nothing lands outside.
            zipped.extractall(partial)
    except zipfile.BadZipFile as error:
        archive.unlink()
        raise StimulusError(
            f"{PHOTOS_URL} did not give a usable archive ({error}). Try again, or unpack the "
            "photos yourself and pass --photos konkle:DIR."
        ) from error


def read_konkle(folder: Path, labels: Path | None = None) -> ImageSet:
    sheet = Sheet(labels or folder / LABELS, ["class", "filename", "color", "size"])
    # By their class's folder at any depth, since archives differ in what they put above it.
    files = {
        (path.parent.name.lower(), path.name.lower()): path
        for path in sorted(folder.absolute().rglob("*"), reverse=True)
    }
    entries: dict[Path, Entry] = {}
    counts: Counter[str] = Counter()
    for row, cells in sheet:
        category = clean_label(cells["class"], "class")
        name = f"{category}/{cells['filename']}"
        path = files.get((category, cells["filename"].lower()))
        if (paper_name := PAPER_NAMES.get(category, category)) not in CLASS_TEST_CLASSES:
            counts["set aside: not one of the 23 classes"] += 1
        elif path is None:
            sheet.problems.append((row, f"{name} is missing under {folder}"))
        elif path in entries:
            counts["set aside: repeats an earlier row"] += 1
        else:
            values = {column: clean_label(cells[column], column) for column in ("color", "size")}
            entries[path] = Entry(row, name, str(path), {"class": paper_name, **values})
            counts["used"] += 1
    images = gather(sheet.path, list(entries.values()), sheet.problems)
    return ImageSet(
        images=images, origin="konkle", attributes=(), row_counts=dict(counts), standard=True
    )
