"""Small copies of the images that the page shows, kept in the run so that it can be rebuilt."""

from collections.abc import Iterable
from pathlib import Path

from attr_eval.stimuli.pixels import read_image
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.files import atomically

SIDE = 192


def write_thumbnails(images: Iterable[LabelledImage], folder: Path) -> None:
    for image in images:
        path = folder / f"{image.digest}.jpg"
        if not path.exists():
            picture = read_image(image.path, at_least=SIDE)
            picture.thumbnail((SIDE, SIDE), reducing_gap=1)
            picture.info.clear()  # A comment in the file may name its author.
            with atomically(path) as partial:
                picture.save(partial, "JPEG", quality=80)
