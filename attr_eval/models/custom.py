"""Runs an object that has `encode_images`: feeds it in batches, and checks what it returns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
from PIL.Image import Image

from attr_eval.errors import ModelError
from attr_eval.machine.failures import explained
from attr_eval.models.encoder import OUTPUT, Floats, Runtime, TextAbility

BATCH_SIZE = 32
BATCH_PIXELS = 48_000_000  # Four 12-megapixel photos.
FIX_IT = "Fix the encoder; docs/models.md says what it must do."
UNSTATED = "not stated"  # In place of the weights' digest, for an object with no fingerprint.
OUTPUT_KEY = "output"  # Where `encode_layers` puts the embeddings themselves.


def has_method(encoder: object, name: str) -> bool:
    return callable(getattr(encoder, name, None))


class CustomEncoder:
    runtime = Runtime(name="python")

    def __init__(self, name: str, encoder: Any) -> None:
        self._name = name
        self._encoder = encoder
        self._widths: dict[str, int] = {}

    @property
    def text_ability(self) -> TextAbility:
        if has_method(self._encoder, "encode_texts"):
            return TextAbility()
        return TextAbility(refusal=f"{self._name} has no method encode_texts.")

    @property
    def layers(self) -> list[str]:
        if not has_method(self._encoder, "encode_layers"):
            return []
        with explained(f"{self._name}: its layers cannot be read", FIX_IT):
            names = self._encoder.layers
        if (
            not isinstance(names, list | tuple)
            or not all(isinstance(name, str) for name in names)
            or len(set(names) - {OUTPUT, OUTPUT_KEY}) < len(names)
        ):
            raise ModelError(
                f"{self._name}: its layers must be a list of different names, none of them "
                f"{OUTPUT_KEY!r}. {FIX_IT}"
            )
        return list(names)

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        for batch in _image_batches(images):
            yield self._rows("encode_images", self._call("encode_images", batch), len(batch))

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        keys = {name: name for name in self.layers} | {OUTPUT: OUTPUT_KEY}
        for batch in _image_batches(images):
            answer = self._call("encode_layers", batch)
            if not isinstance(answer, Mapping) or not all(key in answer for key in keys.values()):
                raise ModelError(
                    f"{self._name}: encode_layers must return a dictionary with the keys "
                    f"{', '.join(keys.values())}. {FIX_IT}"
                )
            yield {
                layer: self._rows(f"encode_layers ({key})", answer[key], len(batch), layer)
                for layer, key in keys.items()
            }

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        for batch in batched(prompts, BATCH_SIZE, strict=False):
            yield self._rows("encode_texts", self._call("encode_texts", batch), len(batch))

    def _call(self, method: str, batch: Sequence[Any]) -> Any:
        with explained(f"{self._name}: {method} failed", FIX_IT):
            return getattr(self._encoder, method)(list(batch))

    def _rows(self, method: str, answer: Any, count: int, layer: str = OUTPUT) -> Floats:
        who = f"{self._name}: {method}"
        with explained(
            f"{who} returned no array of numbers",
            "Return a NumPy array; for a tensor, that is .detach().float().cpu().numpy().",
        ):
            # A copy, because an encoder may fill the same buffer again.
            rows = np.asarray(answer).astype(np.float32, casting="same_kind")
        if rows.ndim != 2 or len(rows) != count or not rows.size:
            raise ModelError(
                f"{who} returned the shape {rows.shape} for {count} items. Return one row for each."
            )
        width = self._widths.setdefault(layer, rows.shape[1])
        if rows.shape[1] != width:
            raise ModelError(
                f"{who} returned rows of {rows.shape[1]} numbers, after rows of "
                f"{width}. Give every image and prompt the same width."
            )
        return rows


def _image_batches(images: Sequence[Image]) -> Iterator[list[Image]]:
    batch: list[Image] = []
    pixels = 0
    for index in range(len(images)):
        batch.append(images[index])
        pixels += batch[-1].width * batch[-1].height
        if len(batch) == BATCH_SIZE or pixels >= BATCH_PIXELS or index == len(images) - 1:
            yield batch
            batch, pixels = [], 0
