"""Each color of the survey as a flat patch, or as the paint of a rendered object."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

lazy from PIL import Image

from attr_eval.progress import Progress
from attr_eval.stimuli.rendering.collection import RenderedSource, renderer_digest
from attr_eval.stimuli.rendering.settings import RenderSettings
from attr_eval.stimuli.rendering.variants import chosen_subject
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, file_digests, read_digest
from attr_eval.storage.files import atomically
lazy from attr_eval.stimuli.rendering.studio import SMOOTH, frame, paint

# Things that come in any color, so that no word is likelier for what they are.
OBJECTS = ("ball", "pillow", "pitcher", "suitcase", "vase")
SIDE, PATCH_SIDE, OBJECT_EXTENT = 224, 144, 0.85
WHITE = "#ffffff"


def painted(rows: Sequence[dict[str, str]], progress: Progress) -> ImageSet:
    """An image for each row of labels: its "paint" on its "object", or with none on a patch."""
    objects = sorted({row["object"] for row in rows} - {""})
    shapes = RenderedSource(RenderSettings()).shape_digests(objects)
    code = [read_digest(Path(__file__)), objects and renderer_digest()]
    folder = cache_path("images", key := digest_of([rows, shapes, code]))
    paths = [folder / f"{number}.png" for number in range(len(rows))]
    with locked(key):
        digests = read_checked(folder / "index.json")
        if not (digests and all(map(Path.exists, paths)) and file_digests(paths) == digests):
            with atomically(folder) as partial:
                partial.mkdir()
                digests = []
                for path, picture in zip(paths, _pictures(rows, objects), strict=True):
                    picture.save(png := io.BytesIO(), "PNG", compress_level=1)
                    (partial / path.name).write_bytes(png.getvalue())
                    digests.append(digest_of_bytes(png.getvalue()))
                    progress("Painting colors", len(digests), len(rows))
                write_checked(partial / "index.json", digests)
    images = (
        LabelledImage(f"{row['object'] or 'patch'}_{row['paint'][1:]}.png", str(path), digest, row)
        for row, path, digest in zip(rows, paths, digests, strict=True)
    )
    return ImageSet(images=tuple(images), origin="builtin", attributes=("color",), shareable=True)


def _pictures(rows: Sequence[dict[str, str]], objects: Sequence[str]) -> Iterator[Image.Image]:
    files = RenderSettings().shape_files()
    traced = {
        name: framed.at_extent(OBJECT_EXTENT).trace(SIDE)
        for name in objects
        for framed in frame(chosen_subject(files[name]), [SMOOTH])
    }
    for row in rows:
        if row["object"]:
            yield Image.fromarray(paint(traced[row["object"]], row["paint"], WHITE))
        else:
            picture, margin = Image.new("RGB", (SIDE, SIDE), WHITE), (SIDE - PATCH_SIDE) // 2
            picture.paste(row["paint"], (margin, margin, SIDE - margin, SIDE - margin))
            yield picture
