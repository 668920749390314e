"""Write the ladders to a folder, for use with people."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from PIL import Image, ImageDraw

from attr_eval.machine.threads import map_in_threads
from attr_eval.stimuli.export import MANIFEST
from attr_eval.stimuli.labels import path_safe
from attr_eval.stimuli.ladders.collection import COLUMNS
from attr_eval.stimuli.ladders.design import PLACES
from attr_eval.stimuli.pixels import read_bytes, read_image
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.files import atomically, write_atomically
from attr_eval.storage.spreadsheet import to_csv

TILE, CAPTION, MARGIN = 112, 14, 72


def export_ladders(ladders: ImageSet, folder: Path) -> None:
    def write_class(members: list[LabelledImage]) -> None:
        for image in members:
            write_atomically(folder / image.name, read_bytes(image.path))
        name = path_safe(members[0].label("class"))
        with atomically(folder / "contact_sheets" / f"{name}.jpg") as partial:
            contact_sheet(members).save(partial, "JPEG", quality=90, subsampling=0)

    list(map_in_threads(write_class, ladders.by_class().values()))
    columns = ("class", *COLUMNS)
    rows = [[image.name, *map(image.label, columns)] for image in ladders.images]
    write_atomically(folder / MANIFEST, to_csv(["path", *columns], rows))


def contact_sheet(images: Sequence[LabelledImage]) -> Image.Image:
    """A row for each ladder: its rungs from the first side, and its top one from the second."""
    rows: dict[str, list[LabelledImage]] = {}
    for (*name, variant), rungs in groupby(
        images, lambda image: tuple(map(image.label, ("ladder", "matched", "variant")))
    ):
        rows.setdefault("\n".join(name).strip(), []).extend([*rungs][0 if variant == "1" else -1 :])
    size = MARGIN + TILE * (len(PLACES) + 1), (TILE + CAPTION) * len(rows)
    page = Image.new("RGB", size, "#e8e8e8")
    pen = ImageDraw.Draw(page)
    for down, (title, row) in enumerate(rows.items()):
        top = down * (TILE + CAPTION)
        pen.text((6, top + TILE // 2), title, fill="black")
        for across, image in enumerate(row):
            left, value = MARGIN + across * TILE, float(image.label(image.label("ladder")))
            side = "" if image.label("variant") == "1" else ", other side"
            pen.text((left + 3, top + 1), f"{value:.3g}{side}", fill="black")
            tile = read_image(image.path).resize((TILE - 1, TILE - 1), Image.Resampling.LANCZOS)
            page.paste(tile, (left, top + CAPTION))
    return page
