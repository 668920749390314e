"""The photos of Konkle, Brady, Alvarez and Oliva (2010), with the paper's labels."""

import zipfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from attr_eval.errors import NotMeasurable
from attr_eval.stimuli.checking import ImageRow, check_images
from attr_eval.stimuli.datasets import LABELS_URL
from attr_eval.stimuli.design import CLASS_TEST_CLASSES
from attr_eval.stimuli.export import checksum
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.cache import locked
from attr_eval.storage.digests import digest_of
from attr_eval.storage.downloads import download, download_path
from attr_eval.storage.files import atomically, remove

PHOTOS_URL = "http://olivalab.mit.edu/MM/archives/ObjectCategories.zip"
LABELS = "testdata.csv"
TESTDATA_URL = f"{LABELS_URL}/KonkLab/{LABELS}"
# Neither file has a published checksum. This digest covers the 345 photos in use, and their labels.
CONTENT_DIGEST = "974430f12bc602b690fc8d020d6f18e2"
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
    photos = read_konkle(folder, labels)
    if not photos.standard:
        for path in (folder, labels, download_path(PHOTOS_URL)):
            remove(path)
        raise NotMeasurable(f"The photos from {PHOTOS_URL}, or their labels, are not the paper's.")
    return photos


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped, atomically(folder) as partial:
            if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile("it unpacks to far more than the photos take")
            # zipfile drops ".." and roots from names and makes no links, so nothing lands outside.
            zipped.extractall(partial)
    except zipfile.BadZipFile as error:
        archive.unlink()
        raise NotMeasurable(f"{PHOTOS_URL} did not give a usable archive ({error}).") from error


def read_konkle(folder: Path, labels: Path | None = None) -> ImageSet:
    sheet = Sheet(labels or folder / LABELS, ["class", "filename", "color", "size"])
    # By their class's folder at any depth, since archives differ in what they put above it.
    files = {
        (path.parent.name.lower(), path.name.lower()): path
        for path in sorted(folder.absolute().rglob("*"), reverse=True)
    }
    rows: dict[Path, ImageRow] = {}
    counts: Counter[str] = Counter()
    for row, cells in sheet:
        category = clean_label(cells["class"], "class")
        name = f"{category}/{cells['filename']}"
        path = files.get((category, cells["filename"].lower()))
        if (paper_name := PAPER_NAMES.get(category, category)) not in CLASS_TEST_CLASSES:
            counts["set aside: not one of the 23 classes"] += 1
        elif path is None:
            sheet.problems.append((row, f"{name} is missing under {folder}"))
        elif path in rows:
            counts["set aside: repeats an earlier row"] += 1
        else:
            values = {column: clean_label(cells[column], column) for column in ("color", "size")}
            rows[path] = ImageRow(row, name, str(path), {"class": paper_name, **values})
            counts["used"] += 1
    images = check_images(sheet.path, rows.values(), sheet.problems, pad=False)
    return ImageSet(
        images=images,
        origin="konkle",
        attributes=(),
        row_counts=dict(counts),
        standard=content_digest(images) == CONTENT_DIGEST,
    )


def content_digest(images: Iterable[LabelledImage]) -> str:
    return digest_of(sorted(map(checksum, images)))
