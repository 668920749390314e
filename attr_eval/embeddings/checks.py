"""Shows that a row depends on its input alone, and that stored rows are still the model's."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from attr_eval.embeddings.blocks import Block, Input, Task, embed, joined
from attr_eval.embeddings.files import ImageFile, read_unchanged
from attr_eval.embeddings.pool import DevicePool
from attr_eval.embeddings.store import unit_rows
from attr_eval.errors import InvalidMeasurement
from attr_eval.models.encoder import OUTPUT, Encoder, Floats, Planning
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of

SAMPLES = 4
ROUNDING = 1e-5  # The distance between two unit rows of the very same batch.
# In half precision, another batch moves a row by about a hundredth of the distance to other rows.
SHARE_OF_SPREAD = 0.1


def checked_blocks(
    name: str, encoder: Encoder, task: Task, inputs: Sequence[Input]
) -> Iterator[Block]:
    """The inputs' rows, once a few of them have come out the same in another batch."""
    if isinstance(encoder, Planning):
        encoder.expect(len(inputs))
    # In reverse and without the first, so that each has another place and other neighbors.
    places = list(range(min(SAMPLES, len(inputs) - 1), 0, -1))
    apart = list(embed(encoder, task, [inputs[at] for at in places])) if places[1:] else []
    blocks = embed(encoder, task, inputs)
    first: list[Block] = []
    while sum(len(block[OUTPUT]) for block in first) <= len(places):
        first.append(next(blocks))
    if apart:
        among_all = {layer: rows[places] for layer, rows in joined(first).items()}
        _require_same_rows(name, joined(apart), among_all)
    return chain(first, blocks)


def current_version(
    name: str,
    encoder: Encoder,
    task: Task,
    inputs: Mapping[str, Input],
    folder: Path,
    pool: DevicePool,
) -> str:
    """A name for what a user's encoder computes now, whatever its fingerprint says.

    `folder` keeps a few inputs with their rows. While the encoder still gives those rows, the name
    stays. Keeping the inputs makes that hold also when the next run is on other images.
    """

    def rows_of(samples: list[Any]) -> Block:
        return joined(embed(encoder, task, list(map(_from_json, samples))))

    stored = read_checked(file := folder / f"{task}-samples.json")
    samples = (
        stored["inputs"] if stored else [_as_json(inputs[k]) for k in sorted(inputs)[:SAMPLES]]
    )
    rows = rows_of(samples)
    units = {layer: np.nan_to_num(unit_rows(each)).tolist() for layer, each in rows.items()}
    record = {"inputs": samples, "rows": units}

    def choose() -> Any:
        if stored and _unchanged(_arrays(stored), _arrays(record)):
            return stored
        write_checked(file, record)
        return record

    # All processes of a run use one version, or the run would mix two models' results.
    chosen = pool.ask_once(digest_of(file.parts[-2:]), choose)
    if chosen["inputs"] != samples:
        rows = rows_of(chosen["inputs"])
    _require_same_rows(name, _arrays(chosen), rows)
    return digest_of(chosen)


def _require_same_rows(name: str, first: Block, again: Block) -> None:
    """Rows that cannot be scaled are left to the store, which names their inputs."""
    for layer in first:
        ours, theirs = unit_rows(first[layer]), unit_rows(again[layer])
        usable = np.isfinite(ours).all(axis=1) & np.isfinite(theirs).all(axis=1)
        ours, theirs = ours[usable], theirs[usable]
        if len(ours) < 2:
            continue
        spread = _distance(ours, np.roll(ours, 1, axis=0))
        if _distance(ours, theirs) > max(ROUNDING, SHARE_OF_SPREAD * spread):
            raise InvalidMeasurement(
                f"{name} gave other embeddings when the same inputs came again, so its scores "
                "would say nothing about them. Put it in evaluation mode (batch norm, dropout), "
                "give it the same weights in every process, and let a row depend on its own "
                "input alone."
            )


def _arrays(record: Any) -> Block:
    return {layer: np.array(rows, dtype=np.float32) for layer, rows in record["rows"].items()}


def _unchanged(before: Block, now: Block) -> bool:
    return before.keys() == now.keys() and all(
        before[layer].shape == rows.shape and _distance(before[layer], rows) <= ROUNDING
        for layer, rows in now.items()
    )


def _distance(rows: Floats, others: Floats) -> float:
    return float(np.linalg.norm(rows - others, axis=1).max())


def _as_json(item: Input) -> object:
    if isinstance(item, str):
        return item
    file = read_unchanged(item)
    return [b64encode(file.content).decode(), file.padded]


def _from_json(item: Any) -> Input:
    return item if isinstance(item, str) else ImageFile(b64decode(item[0]), item[1])
