"""Images that are decoded only when a model asks for them."""

from collections.abc import Sequence
from typing import NamedTuple, overload

from PIL.Image import Image

from attr_eval.errors import StimulusError
from attr_eval.stimuli.pixels import decode_image, read_bytes
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import digest_of_bytes


class ImageFile(NamedTuple):
    content: bytes
    padded: bool = False


type Source = LabelledImage | ImageFile


class LazyImages(Sequence[Image]):
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources

    def __len__(self) -> int:
        return len(self.sources)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> LazyImages: ...
    def __getitem__(self, index: int | slice) -> Image | LazyImages:
        if isinstance(index, slice):
            return LazyImages(self.sources[index])
        file = read_unchanged(self.sources[index])
        return decode_image(file.content, "An image", square=file.padded)


def read_unchanged(image: Source) -> ImageFile:
    """The bytes that were digested, or an error: other bytes would be stored under a wrong key."""
    if isinstance(image, ImageFile):
        return image
    content = read_bytes(image.path)
    if digest_of_bytes(content) != image.digest:
        raise StimulusError(f"{image.path} changed during the run. Run again.")
    return ImageFile(content, image.padded)
