"""Runs an encoder that the user wrote: the python: kind, and objects given to `evaluate`."""

import importlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import batched
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from attr_eval.errors import ModelError
from attr_eval.machine.failures import explained
from attr_eval.models.encoder import Floats, Runtime, TextAbility
from attr_eval.models.spec import ModelSpec

BATCH_SIZE = 32
BATCH_PIXELS = 48_000_000  # Four 12-megapixel photos.
FIX_IT = "Fix the encoder; docs/models.md says what it must do."


def encoder_of(spec: ModelSpec) -> object:
    encoder = spec.supplied.encoder if spec.supplied else _made_by(spec.factory, spec.path)
    if not callable(getattr(encoder, "encode_images", None)):
        raise ModelError(
            f"{spec.name}: an object of type {type(encoder).__name__} has no method "
            f"encode_images. {FIX_IT}"
        )
    return encoder


def has_text_encoder(spec: ModelSpec) -> bool:
    return callable(getattr(encoder_of(spec), "encode_texts", None))


def stated_fingerprint(spec: ModelSpec) -> str | None:
    with explained(f"{spec.name}: its fingerprint cannot be read", FIX_IT):
        fingerprint = getattr(encoder_of(spec), "fingerprint", None)
    if fingerprint is not None and not isinstance(fingerprint, str):
        raise ModelError(f"{spec.name}: its fingerprint must be a string. {FIX_IT}")
    return fingerprint or None


@cache
def _made_by(factory: str, folder: Path | None) -> object:
    module, _, function = factory.partition(":")
    # An installed command, unlike `python -m`, does not look in the folder where it was typed.
    if folder and str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    with explained(f"python:{factory} cannot be found", "Check the name and the current folder."):
        make = attrgetter(function)(importlib.import_module(module))
    with explained(f"python:{factory} failed", FIX_IT):
        return make()


class CustomEncoder:
    """Feeds the user's object in batches, and checks what it returns."""

    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._width: int | None = None

    @property
    def text_ability(self) -> TextAbility:
        if has_text_encoder(self._spec):
            return TextAbility()
        return TextAbility(refusal=f"{self._spec.name} has no method encode_texts.")

    @property
    def layers(self) -> list[str]:
        return []

    @property
    def runtime(self) -> Runtime:
        return Runtime(name="python")

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        raise NotImplementedError

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        return self._embed("encode_images", _image_batches(images))

    def embed_texts(self, prompts: Sequence[str]) -> Iterator[Floats]:
        return self._embed("encode_texts", batched(prompts, BATCH_SIZE, strict=False))

    def _embed(self, method: str, batches: Iterable[Sequence[Any]]) -> Iterator[Floats]:
        who = f"{self._spec.name}: {method}"
        for batch in batches:
            count = len(batch)
            with explained(f"{who} failed", FIX_IT):
                answer = getattr(encoder_of(self._spec), method)(list(batch))
            with explained(
                f"{who} returned no array of numbers",
                "Return a NumPy array; for a tensor, that is .detach().float().cpu().numpy().",
            ):
                # A copy, because an encoder may fill the same buffer again.
                rows = np.asarray(answer).astype(np.float32, casting="same_kind")
            if rows.ndim != 2 or len(rows) != count or not rows.size:
                raise ModelError(
                    f"{who} returned the shape {rows.shape} for {count} items. "
                    "Return one row for each."
                )
            self._width = self._width or rows.shape[1]
            if rows.shape[1] != self._width:
                raise ModelError(
                    f"{who} returned rows of {rows.shape[1]} numbers, after rows of "
                    f"{self._width}. Give every image and prompt the same width."
                )
            yield rows


def _image_batches(images: Sequence[Image]) -> Iterator[list[Image]]:
    batch: list[Image] = []
    pixels = 0
    for index in range(len(images)):
        batch.append(images[index])
        pixels += batch[-1].width * batch[-1].height
        if len(batch) == BATCH_SIZE or pixels >= BATCH_PIXELS or index == len(images) - 1:
            yield batch
            batch, pixels = [], 0
