"""The rendered images of many classes, cached class by class."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

lazy from PIL import Image

from attr_eval.errors import StimulusError
from attr_eval.machine.threads import map_in_threads
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import file_name
from attr_eval.stimuli.pixels import foreground
from attr_eval.stimuli.rendering.settings import RenderSettings, rgb
from attr_eval.stimuli.rendering.variants import middle_of, variants_of
from attr_eval.stimuli.table import ImageSet, LabelledImage, Origin
from attr_eval.storage.cache import cache_path, locked
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, digest_of_bytes, file_digests, read_digest
from attr_eval.storage.files import atomically
from attr_eval.storage.settings import read_toml
lazy from attr_eval.stimuli.rendering.shapes import Shape
lazy from attr_eval.stimuli.rendering.studio import photograph

# Raise this when the renderer draws differently, so that a comparison can name it as the cause.
RENDERER_VERSION = 1
INDEX = "index.json"


class RenderedSource:
    """Knows its classes at once, and renders them only when they are asked for."""

    attributes: tuple[str, ...] = ATTRIBUTES

    def __init__(self, settings: RenderSettings) -> None:
        self.settings = settings
        self.origin: Origin = "builtin" if settings == RenderSettings() else "rendered"
        self.standard = self.origin == "builtin"
        self.recorded_settings = {**settings.model_dump(mode="json"), "renderer": RENDERER_VERSION}
        self._files = settings.shape_files()
        self.classes = tuple(sorted(self._files))

    def check_shapes(self) -> None:
        """Read the user's own shape files now, so that a mistake shows before any slow work."""
        for path in self._files.values():
            if path.parent == self.settings.shapes:
                read_toml(path, Shape)

    def shape_digests(self, classes: Sequence[str]) -> dict[str, str]:
        return {name: self._shape_digest(self._files[name]) for name in classes}

    def _shape_digest(self, path: Path) -> str:
        # By lines, so that a checkout with Windows line ends has the same shapes.
        lines = path.read_bytes().splitlines()
        if self.settings.variants == "turned" and (middle := middle_of(path)):
            lines.append(middle.model_dump_json().encode())
        return digest_of_bytes(b"\n".join(lines))

    def load(self, classes: Sequence[str], progress: Progress = silent) -> ImageSet:
        recorded, shapes = self.recorded_settings, self.shape_digests(classes)
        folders = {
            name: cache_path("images", digest_of([recorded, shape, _renderer_digest()]))
            for name, shape in shapes.items()
        }
        found = {name: _read_class(name, folder) for name, folder in folders.items()}
        if missing := [name for name, images in found.items() if not images]:
            with locked("render"):  # One process with every core beats several with a share each.
                self._render({name: folders[name] for name in missing}, progress)
                found |= {name: _read_class(name, folders[name]) for name in missing}
        return ImageSet(
            images=tuple(image for images in found.values() for image in images),
            origin=self.origin,
            attributes=self.attributes,
            settings=recorded,
            shapes=shapes,
            standard=self.standard,
            shareable=self.settings.shapes is None,
        )

    def _render(self, folders: dict[str, Path], progress: Progress) -> None:
        # Another process may have rendered some while this one waited, and twins share a folder.
        jobs = {folder: name for name, folder in folders.items() if not _read_class(name, folder)}
        progress("Rendering classes", 0, len(jobs))
        work = map_in_threads(lambda folder: self._render_class(jobs[folder], folder), jobs)
        for done, _ in enumerate(work, start=1):
            progress("Rendering classes", done, len(jobs))

    def _render_class(self, name: str, folder: Path) -> Path:
        subjects = variants_of(self._files[name], self.settings)
        background = rgb(self.settings.background)
        rows: list[list[str]] = []
        with atomically(folder) as partial:
            partial.mkdir()
            for number, subject in enumerate(subjects, start=1):
                try:
                    shots = list(photograph(subject, self.settings))
                except StimulusError as error:
                    raise StimulusError(f"{self._files[name]}, variant {number}: {error}") from None
                for color, size, texture, pixels in shots:
                    png = io.BytesIO()
                    Image.fromarray(pixels).save(png, "PNG", compress_level=1)
                    (partial / f"{len(rows)}.png").write_bytes(png.getvalue())
                    share = f"{foreground(pixels, background).mean():.4f}"
                    digest = digest_of_bytes(png.getvalue())
                    rows.append([digest, color, size, texture, str(number), share])
            write_checked(partial / INDEX, rows)
        return folder


@cache
def _renderer_digest() -> str:
    drawing = ("field", "scene", "shapes", "studio", "tracer", "variants")
    return digest_of([read_digest(Path(__file__).with_name(f"{name}.py")) for name in drawing])


def _read_class(name: str, folder: Path) -> list[LabelledImage]:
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
        labels = dict(zip((*ATTRIBUTES, "variant", "pixel_share"), values, strict=True))
        labels["class"] = name
        images.append(LabelledImage(file_name(labels), str(path), digest, labels))
    return images
