"""The images that the paper's authors generated, and their label file with its slips."""

from collections import Counter
from pathlib import Path

lazy from huggingface_hub import snapshot_download

from attr_eval.errors import NotMeasurable, StimulusError
from attr_eval.machine.telemetry import without_hub_telemetry
from attr_eval.stimuli.datasets import LABELS_URL
from attr_eval.stimuli.design import ATTRIBUTES, CLASSES, COLORS, SIZES, TEXTURES
from attr_eval.stimuli.gathering import Entry, gather
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.cache import locked
from attr_eval.storage.downloads import download, download_path, offline
from attr_eval.storage.files import write_atomically

DATASET = "PBATS/SyntheticKonkle"
LABELS = "master_labels.csv"
MASTER_LABELS_URL = f"{LABELS_URL}/SyntheticKonkle/{LABELS}"
OLD_NAME, NEW_NAME = "christmastreeornamentball", "ornament"
LABEL_COLUMNS = ("class", *ATTRIBUTES, "variant")


def download_authors() -> ImageSet:
    labels = download(MASTER_LABELS_URL)
    folder = download_path(DATASET)
    # A download that was cut short must not pass for a dataset with images missing.
    complete = folder / ".complete"
    if not complete.exists():
        if offline():
            raise NotMeasurable(f"{DATASET} is not downloaded yet, and HF_HUB_OFFLINE is set.")

        with locked("SyntheticKonkle"), without_hub_telemetry():
            try:
                snapshot_download(DATASET, repo_type="dataset", local_dir=folder)
            except Exception as error:  # The client raises its own, the system's and httpx's.
                raise NotMeasurable(
                    f"{DATASET} could not be downloaded ({type(error).__name__})."
                ) from error
            write_atomically(complete, "")
    return read_authors(folder, labels)


def read_authors(folder: Path, labels_file: Path | None = None) -> ImageSet:
    sheet = Sheet(labels_file or folder / LABELS, ["folder", "filename", *LABEL_COLUMNS])
    entries: dict[str, Entry] = {}
    counts: Counter[str] = Counter()
    for row, cells in sheet:
        labels = {column: clean_label(cells[column], column) for column in LABEL_COLUMNS}
        fate = _repair(labels)
        name = f"{cells['folder']}/{cells['filename']}"
        paths = [folder.absolute() / each for each in (name, name.replace(OLD_NAME, NEW_NAME))]
        path = next(filter(Path.is_file, paths), None)
        if labels["size"] not in SIZES or labels["texture"] not in TEXTURES:
            fate = "set aside: columns shifted beyond repair"
        elif labels["class"] not in CLASSES:
            fate = "set aside: not one of the paper's classes"
        elif labels["color"] not in COLORS:
            fate = "set aside: not one of the paper's nine colors"
        elif name in entries:
            fate = "set aside: repeats an earlier row"
        elif path is None:
            fate = "set aside: the file is missing"
        else:
            entries[name] = Entry(row, name, str(path), labels)
        counts[fate] += 1
    if not entries:
        raise StimulusError(
            f"None of the images in {sheet.path} is under {folder}. Give paper:DIR the folder "
            "that holds abacus_color, apple_color and the rest."
        )
    return ImageSet(
        images=gather(sheet.path, list(entries.values()), sheet.problems),
        origin="paper",
        attributes=ATTRIBUTES,
        row_counts=dict(counts.most_common()),
        standard=True,
        shareable=True,
    )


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
