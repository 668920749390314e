"""Images that are decoded only when a model asks for them."""

from collections.abc import Callable, Sequence
from typing import overload

from PIL.Image import Image

from attr_eval.errors import StimulusError
from attr_eval.stimuli.pixels import decode_image, read_bytes
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import digest_of_bytes


class LazyImages[File](Sequence[Image]):
    def __init__(self, files: Sequence[File], read: Callable[[File], bytes]) -> None:
        self.files = files
        self.read = read

    def __len__(self) -> int:
        return len(self.files)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> LazyImages[File]: ...
    def __getitem__(self, index: int | slice) -> Image | LazyImages[File]:
        if isinstance(index, slice):
            return LazyImages(self.files[index], self.read)
        return decode_image(self.read(self.files[index]), "An image")


def read_unchanged(image: LabelledImage) -> bytes:
    """The bytes that were digested, or an error: other bytes would be stored under a wrong key."""
    content = read_bytes(image.path)
    if digest_of_bytes(content) != image.digest:
        raise StimulusError(f"{image.path} changed during the run. Run again.")
    return content
