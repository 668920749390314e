"""The blocks of rows that an encoder yields, on their way to the stores."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from attr_eval.embeddings.files import LazyImages, Source
from attr_eval.embeddings.store import Store
from attr_eval.models.encoder import OUTPUT, Encoder, Floats

type Task = Literal["images", "layers", "prompts"]
type Input = Source | str
type Block = Mapping[str, Floats]  # Rows by layer.

# A kill loses at most this much work.
SHARD_ROWS, SHARD_SECONDS = 1024, 10


def embed(encoder: Encoder, task: Task, inputs: Sequence[Any]) -> Iterator[Block]:
    if task == "layers":
        return encoder.embed_layers(LazyImages(inputs))
    if task == "images":
        return ({OUTPUT: rows} for rows in encoder.embed_images(LazyImages(inputs)))
    return ({OUTPUT: rows} for rows in encoder.embed_texts(inputs))


def joined(blocks: Iterable[Block]) -> Block:
    every = list(blocks)
    return {layer: np.concatenate([block[layer] for block in every]) for layer in every[0]}


def save_blocks(
    blocks: Iterable[Block],
    keys: Sequence[str],
    stores: Mapping[str, Store],
    show_progress: Callable[[int, int], None],
) -> None:
    """Store the blocks as they come. What is finished is kept also after an interrupt."""
    pending: list[Block] = []
    saved, done, saved_at = 0, 0, time.monotonic()

    def save() -> None:
        nonlocal saved, saved_at
        if pending:
            rows, first = joined(pending), saved
            pending.clear()
            saved, saved_at = saved + len(rows[OUTPUT]), time.monotonic()
            for layer, store in stores.items():
                store.add(keys[first:saved], rows[layer])

    show_progress(done, len(keys))
    try:
        for block in blocks:
            pending.append(block)
            done += len(block[OUTPUT])
            if done - saved >= SHARD_ROWS or time.monotonic() - saved_at > SHARD_SECONDS:
                save()
            show_progress(done, len(keys))
    finally:
        save()
