"""The images that the paper's authors generated, and their label file with its slips."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

lazy from huggingface_hub import HfApi

from attr_eval.errors import NotMeasurable, StimulusError
from attr_eval.machine.telemetry import without_hub_telemetry
from attr_eval.progress import Progress
from attr_eval.stimuli.checking import ImageRow, check_images
from attr_eval.stimuli.datasets import LABELS_URL
from attr_eval.stimuli.design import ATTRIBUTES, CLASSES, COLORS, SIZES, TEXTURES
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.cache import locked
from attr_eval.storage.downloads import download, download_path, offline
from attr_eval.storage.files import write_atomically

DATASET = "PBATS/SyntheticKonkle"
LABELS = "master_labels.csv"
MASTER_LABELS_URL = f"{LABELS_URL}/SyntheticKonkle/{LABELS}"
LABELS_SHA256 = "44002beef4932959e300674bd2f5c390fc29777def94ee088126301cf2a3989c"
DOWNLOADING = "Downloading the authors' images (about 10 GB)"
OLD_NAME, NEW_NAME = "christmastreeornamentball", "ornament"
LABEL_COLUMNS = ("class", *ATTRIBUTES, "variant")


def download_authors(progress: Progress) -> ImageSet:
    labels = download(MASTER_LABELS_URL, sha256=LABELS_SHA256)
    folder = download_path(DATASET)
    revision = folder / ".revision"  # Written last, so it also says that the download is whole.
    if not revision.exists():
        if offline():
            raise NotMeasurable(f"{DATASET} is not downloaded yet, and HF_HUB_OFFLINE is set.")
        progress(DOWNLOADING, 0, 1)
        with locked("SyntheticKonkle"):
            if not revision.exists():
                write_atomically(revision, _fetch_latest(folder))
        progress(DOWNLOADING, 1, 1)
    return replace(read_authors(folder, labels), settings={"revision": revision.read_text()})


def _fetch_latest(folder: Path) -> str:
    """Fill the folder from one commit, and return that commit."""
    hub = HfApi()
    try:
        with without_hub_telemetry():
            commit = str(hub.dataset_info(DATASET).sha)
            names = hub.list_repo_files(DATASET, repo_type="dataset", revision=commit)
            hub.snapshot_download(DATASET, repo_type="dataset", revision=commit, local_dir=folder)
    except Exception as error:  # The client raises its own, the system's and httpx's.
        reason = type(error).__name__
        raise NotMeasurable(f"{DATASET} could not be downloaded ({reason}).") from error
    # Out of reach of the hub, the client returns whatever the folder holds.
    if missing := sum(not (folder / name).is_file() for name in names):
        raise NotMeasurable(f"{missing:,} files of {DATASET} did not arrive; another run resumes.")
    return commit


def read_authors(folder: Path, labels_file: Path | None = None) -> ImageSet:
    root = _root_of_classes(folder.absolute())
    labels_file = labels_file or (root if (root / LABELS).exists() else folder) / LABELS
    sheet = Sheet(labels_file, ["folder", "filename", *LABEL_COLUMNS])
    rows: dict[str, ImageRow] = {}
    counts: Counter[str] = Counter()
    for row, cells in sheet:
        labels = {column: clean_label(cells[column], column) for column in LABEL_COLUMNS}
        fate = _repair(labels)
        name = f"{cells['folder']}/{cells['filename']}"
        paths = [root / each for each in (name, name.replace(OLD_NAME, NEW_NAME))]
        path = next(filter(Path.is_file, paths), None)
        if labels["size"] not in SIZES or labels["texture"] not in TEXTURES:
            fate = "set aside: columns shifted beyond repair"
        elif labels["class"] not in CLASSES:
            fate = "set aside: not one of the paper's classes"
        elif labels["color"] not in COLORS:
            fate = "set aside: not one of the paper's nine colors"
        elif name in rows:
            fate = "set aside: repeats an earlier row"
        elif path is None:
            fate = "set aside: the file is missing"
        else:
            rows[name] = ImageRow(row, name, str(path), labels)
        counts[fate] += 1
    if not rows:
        raise StimulusError(
            f"None of the images in {sheet.path} is under {folder}. Give paper:DIR the folder "
            "that holds abacus_color, apple_color and the rest."
        )
    text = labels_file.read_bytes().replace(b"\r\n", b"\n")  # Git may have changed the line ends.
    return ImageSet(
        images=check_images(sheet.path, rows.values(), sheet.problems, pad=True),
        origin="paper",
        attributes=ATTRIBUTES,
        row_counts=dict(counts.most_common()),
        standard=hashlib.sha256(text).hexdigest() == LABELS_SHA256,
        shareable=True,
    )


def _root_of_classes(folder: Path) -> Path:
    """The folder itself, or the one in it that holds `apple_color` and the rest."""
    if any(folder.glob("*_color/")):
        return folder
    inner = sorted({path.parent for path in folder.glob("[!._]*/*_color/")})
    if len(inner) > 1:
        raise StimulusError(
            f"{folder} holds several copies of the images ({', '.join(p.name for p in inner)}). "
            f"Put {LABELS} in one, and give paper:DIR that one."
        )
    return inner[0] if inner else folder


def _repair(labels: dict[str, str]) -> str:
    """Fix the labels in place, and say how."""
    if labels["size"] in TEXTURES and labels["texture"] in SIZES:
        labels["size"], labels["texture"] = labels["texture"], labels["size"]
        return "repaired: size and texture swapped"
    texture, _, variant = labels["texture"].partition("_")
    if variant.isdigit():
        labels["texture"], labels["variant"] = texture, clean_label(variant, "variant")
        return "repaired: variant run into the texture"
    if labels["class"] == OLD_NAME:
        labels["class"] = NEW_NAME
        return f"repaired: {OLD_NAME} renamed to {NEW_NAME}"
    return "used"
