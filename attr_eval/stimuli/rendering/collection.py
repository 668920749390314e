"""The rendered images of the paper's design, for many classes."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from attr_eval.errors import StimulusError
from attr_eval.progress import Progress, silent
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import file_name
from attr_eval.stimuli.pixels import foreground
from attr_eval.stimuli.rendering.drawing import Drawing, Drawn
from attr_eval.stimuli.rendering.settings import RenderSettings, rgb
from attr_eval.stimuli.rendering.variants import Subject, chosen_subject, middle_of, variants_of
from attr_eval.stimuli.table import ImageSet, Origin
from attr_eval.storage.digests import digest_of, digest_of_bytes, read_digest
from attr_eval.storage.settings import read_toml
lazy from attr_eval.stimuli.rendering.shapes import Shape
lazy from attr_eval.stimuli.rendering.studio import photograph

# Raise this when the renderer draws differently, so that a comparison can name it as the cause.
RENDERER_VERSION = 1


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

    def subject(self, name: str) -> Subject:
        """The one object that stands for a class."""
        subject = chosen_subject(self._files[name])
        return subject._replace(pose=subject.pose + self.settings.pose)

    def load(self, classes: Sequence[str], progress: Progress = silent) -> ImageSet:
        recorded, shapes = self.recorded_settings, self.shape_digests(classes)
        keys = {name: [recorded, shape, renderer_digest()] for name, shape in shapes.items()}
        drawing = Drawing("classes", (*ATTRIBUTES, "variant", "pixel_share"), self._draw, file_name)
        return ImageSet(
            images=drawing.images(keys, progress),
            origin=self.origin,
            attributes=self.attributes,
            settings=recorded,
            shapes=shapes,
            shareable=self.settings.shapes is None,
            standard=self.standard,
        )

    def _draw(self, name: str) -> Iterator[Drawn]:
        background = rgb(self.settings.background)
        for number, subject in enumerate(variants_of(self._files[name], self.settings), start=1):
            try:
                for color, size, texture, pixels in photograph(subject, self.settings):
                    share = f"{foreground(pixels, background).mean():.4f}"
                    yield pixels, [color, size, texture, str(number), share]
            except StimulusError as error:
                raise StimulusError(f"{self._files[name]}, variant {number}: {error}") from None


@cache
def renderer_digest() -> str:
    drawing = ("field", "scene", "shapes", "studio", "tracer", "variants")
    return digest_of([read_digest(Path(__file__).with_name(f"{name}.py")) for name in drawing])
