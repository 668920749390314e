"""What the layers above need of a loaded model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

Floats = NDArray[np.float32]
Precision = Literal["fp32", "bf16", "fp16"]
OUTPUT = ""  # Where a layer is named, this stands for the model's own embedding.


@dataclass(frozen=True, kw_only=True)
class TextAbility:
    """What is known of a model's text encoder only once its weights are open."""

    refusal: str = ""  # Why prompts cannot be embedded, if they cannot.
    vocabulary: dict[str, int] | None = None  # Word to frequency rank, if it knows only so many.


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """What made a model's image embeddings."""

    name: Literal["openvino", "pytorch", "python"]
    reason: str = ""  # Why PyTorch ran on a CPU, in place of OpenVINO.


class Encoder(Protocol):
    """The methods yield blocks of rows, in the order of the items, as the blocks are ready."""

    @property
    def text_ability(self) -> TextAbility: ...

    @property
    def layers(self) -> list[str]:
        """The names of the image encoder's layers, shallow to deep, without the output. Or []."""

    @property
    def runtime(self) -> Runtime:
        """What made the latest block of image rows."""

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        """`images` decodes a file each time it is indexed, from any thread: index each once."""

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        """Like `embed_images`, with a row for each image under every layer's name.

        Under OUTPUT are the rows that `embed_images` gives. Called only if there are layers.
        """

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]: ...


@runtime_checkable
class Planning(Protocol):
    """An encoder that chooses its runtime by the amount of work."""

    def expect(self, count: int) -> None:
        """The calls that follow bring this many items between them."""


class Exchange(NamedTuple):
    question: str
    answer: str


class Answered(NamedTuple):
    rows: dict[str, Floats]  # As `embed_layers` gives them.
    answers: list[Floats]  # For each image, the log-probability of each exchange's answer.


class ChatModel(Encoder, Planning, Protocol):
    def answer(
        self, images: Sequence[Image], exchanges: Sequence[Sequence[Exchange]]
    ) -> Iterator[Answered]:
        """Embed each image, and in the same pass score the exchanges that are about it."""
