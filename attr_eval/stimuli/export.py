"""Write a set of images to a folder that reads back as the same set."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, ValidationError

from attr_eval.errors import StimulusError
from attr_eval.machine.threads import map_in_threads
from attr_eval.stimuli.contact_sheet import contact_sheet
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import path_safe
from attr_eval.stimuli.pixels import read_bytes
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.checked import write_checked
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import atomically, write_atomically
from attr_eval.storage.settings import Strict
from attr_eval.storage.spreadsheet import to_csv

MANIFEST = "manifest.csv"
PROVENANCE = "attr_eval-images.json"
CHECKSUMS = "attr_eval-checksums.json"
COLUMNS = ("class", "color", "size", "texture", "variant", "pixel_share")


class Provenance(Strict):
    """Stands beside a manifest that attr_eval wrote, and says how its images were made."""

    origin: Literal["builtin", "rendered", "generated"]
    settings: dict[str, JsonValue]
    shapes: dict[str, str] = {}


def read_provenance(folder: Path) -> Provenance | None:
    path = folder / PROVENANCE
    try:
        return Provenance.model_validate_json(path.read_bytes()) if path.exists() else None
    except (OSError, ValidationError) as error:
        raise StimulusError(
            f"{path} is damaged. Delete it to treat the images as your own, or make them again."
        ) from error


def write_provenance(folder: Path, provenance: Provenance) -> None:
    write_atomically(folder / PROVENANCE, provenance.model_dump_json(indent=2) + "\n")


def checksum(image: LabelledImage) -> str:
    """Changes if the image is replaced or relabelled."""
    return digest_of([image.digest, *map(image.label, ("class", *ATTRIBUTES, "variant"))])


def write_manifest(
    folder: Path, labels: Mapping[str, Mapping[str, str]], checksums: Iterable[str]
) -> None:
    """`labels` holds the COLUMNS of each image, by its path within the folder."""
    write_checked(folder / CHECKSUMS, sorted(checksums))
    rows = [[name, *(labels[name][column] for column in COLUMNS)] for name in sorted(labels)]
    write_atomically(folder / MANIFEST, to_csv(["path", *COLUMNS], rows))


def write_contact_sheet(folder: Path, images: Sequence[LabelledImage]) -> None:
    name = path_safe(images[0].label("class"))
    with atomically(folder / "contact_sheets" / f"{name}.jpg") as partial:
        contact_sheet(images).save(partial, "JPEG", quality=90, subsampling=0)


def export(images: ImageSet, folder: Path) -> None:
    def write_class(members: list[LabelledImage]) -> None:
        for image in members:
            write_atomically(folder / image.name, read_bytes(image.path))
        write_contact_sheet(folder, members)

    list(map_in_threads(write_class, images.by_class().values()))
    labels = {image.name: image.labels for image in images.images}
    write_manifest(folder, labels, map(checksum, images.images))
