"""The files that make up a model, and the ways of finding them that several kinds share."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attr_eval.errors import ModelError
from attr_eval.machine.failures import FETCH_AGAIN, WRAP_IT, explained
from attr_eval.models.places import Place
from attr_eval.models.spec import ModelSpec

USUAL_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
SHARD_INDEXES = tuple(f"{name}.index.json" for name in USUAL_WEIGHTS)


@dataclass(frozen=True, kw_only=True)
class Files:
    """A loader reads these and no others, since only they are fingerprinted."""

    weights: Sequence[Path]
    adapter: Sequence[Path] = ()  # Its settings, then its tensors.
    config: Sequence[Path] = ()
    preprocessing: Sequence[Path] = ()
    tokenizer: Sequence[Path] = ()
    settings: Sequence[str] = ()  # Choices that no file records, and that change the embeddings.
    libraries: Sequence[str] = ()  # Those that these files need beyond their kind's.
    notes: tuple[str, ...] = ()  # What the user should know of those choices.


def read_json(path: Path) -> dict[str, Any]:
    with explained(f"{path.name} is not a JSON object", FETCH_AGAIN):
        return dict(json.loads(path.read_bytes()))


def anywhere(places: Sequence[Place], find: Callable[[Place], list[Path]]) -> list[Path]:
    """From the first place that has them."""
    for place in places[:-1]:
        with suppress(ModelError):
            return find(place)
    return find(places[-1])


def weights_of(spec: ModelSpec, places: Sequence[Place], *names: str) -> list[Path]:
    """The user's file, or else one of `names`, with an index replaced by its shards."""
    if spec.path and not spec.path.is_dir():
        return [spec.path]
    found = places[0].first(*names)
    if found.name not in SHARD_INDEXES:
        return [found]
    shards = sorted(set(read_json(found)["weight_map"].values()))
    return [places[0].first(Path(shard).name) for shard in shards]


def tokenizer_files(place: Place) -> list[Path]:
    """Those of a tokenizer of the transformers library."""
    settings = place.first("tokenizer_config.json")
    if "auto_map" in read_json(settings):
        raise ModelError(f"The tokenizer needs code of its own, which is never run. {WRAP_IT}")
    words = place.first("tokenizer.json", "vocab.json", "vocab.txt")
    merges = [place.first("merges.txt")] if words.name == "vocab.json" else []
    extras = place.optional("special_tokens_map.json", "added_tokens.json")
    return [settings, words, *merges, *extras]


@contextmanager
def staged(paths: Iterable[Path]) -> Iterator[Path]:
    """A folder with these files alone, so that no neighbor of theirs changes a library's result."""
    with TemporaryDirectory() as folder:
        for path in paths:
            shutil.copyfile(path, Path(folder, path.name))
        yield Path(folder)
