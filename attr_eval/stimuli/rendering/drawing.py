"""Draw the images of each class once, and keep them in the cache."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

lazy from PIL import Image

from attr_eval.machine.threads import map_in_threads
from attr_eval.progress import Progress
from attr_eval.stimuli.pixels import Pixels
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, file_digests
from attr_eval.storage.files import atomically

type Drawn = tuple[Pixels, list[str]]  # An image, and its label in each column.
INDEX = "index.json"


@dataclass(frozen=True)
class Drawing:
    what: str  # For the progress bar.
    columns: Sequence[str]
    draw: Callable[[str], Iterable[Drawn]]  # Is given the name of a class.
    file_name: Callable[[Mapping[str, str]], str]

    def images(self, keys: Mapping[str, object], progress: Progress) -> tuple[LabelledImage, ...]:
        """`keys` holds, for each class, all that its pixels depend on."""
        folders = {name: cache_path("images", digest_of(key)) for name, key in keys.items()}
        found = {name: self._read(name, folder) for name, folder in folders.items()}
        if missing := [name for name, images in found.items() if not images]:
            with locked("render"):  # One process with every core beats several with a share each.
                self._render({name: folders[name] for name in missing}, progress)
                found |= {name: self._read(name, folders[name]) for name in missing}
        return tuple(image for images in found.values() for image in images)

    def _render(self, folders: dict[str, Path], progress: Progress) -> None:
        # Another process may have rendered some while this one waited, and twins share a folder.
        jobs = {folder: name for name, folder in folders.items() if not self._read(name, folder)}
        progress(f"Rendering {self.what}", 0, len(jobs))
        work = map_in_threads(lambda folder: self._write(jobs[folder], folder), jobs)
        for done, _ in enumerate(work, start=1):
            progress(f"Rendering {self.what}", done, len(jobs))

    def _write(self, name: str, folder: Path) -> None:
        rows: list[list[str]] = []
        with atomically(folder) as partial:
            partial.mkdir()
            for pixels, labels in self.draw(name):
                png = io.BytesIO()
                Image.fromarray(pixels).save(png, "PNG", compress_level=1)
                (partial / f"{len(rows)}.png").write_bytes(png.getvalue())
                rows.append([digest_of_bytes(png.getvalue()), *labels])
            write_checked(partial / INDEX, rows)

    def _read(self, name: str, folder: Path) -> list[LabelledImage]:
        """The class's images; or none, if they are missing or not as they were written."""
        rows = read_checked(folder / INDEX) or []
        paths = [folder / f"{number}.png" for number in range(len(rows))]
        try:
            if file_digests(paths) != [row[0] for row in rows]:
                return []
        except OSError:
            return []
        images = []
        for path, (digest, *values) in zip(paths, rows, strict=True):
            labels = dict(zip(self.columns, values, strict=True)) | {"class": name}
            images.append(LabelledImage(self.file_name(labels), str(path), digest, labels))
        return images
