"""Find a generator's weights, and tell them from any others."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

lazy from huggingface_hub import snapshot_download

from attr_eval.errors import ModelError, first_few
from attr_eval.machine.failures import FETCH_AGAIN, explained
from attr_eval.machine.telemetry import without_hub_telemetry
from attr_eval.storage.digests import digest_of, file_digests

INDEX = "model_index.json"
# The components' own folders. Neither code nor pickles are among these.
PATTERNS = [f"*/*.{ending}" for ending in ("json", "jinja", "model", "safetensors", "txt")]


class Weights(NamedTuple):
    folder: Path
    name: str  # Fit for a report: never a path.
    digest: str


def find_weights(model: str, settings_folder: Path) -> Weights:
    """`model` is a folder, relative to the settings, or else a repository on the hub."""
    folder, name = settings_folder / Path(model).expanduser(), "a local folder"
    if not folder.is_dir() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
        folder, name = _download(model), model
    if not (folder / INDEX).is_file():
        raise ModelError(
            f"{folder} has no {INDEX}. Set `model` to a pipeline's folder, relative to the "
            "settings file, or to its name on the Hugging Face hub."
        )
    # Out of reach of the hub, its client may hand over a download that was cut short.
    with explained(f"An index of {model} cannot be read", FETCH_AGAIN):
        missing = list(_missing_parts(folder))
    if missing:
        raise ModelError(
            f"{model} is incomplete: it lacks {first_few(missing)}. Download it again, or choose "
            "a pipeline with safetensors files and no code of its own."
        )
    files = [folder / INDEX, *sorted(path for each in PATTERNS for path in folder.glob(each))]
    return Weights(folder, name, digest_of(file_digests(files)))


def _missing_parts(folder: Path) -> Iterator[str]:
    for part, kind in json.loads((folder / INDEX).read_bytes()).items():
        if not isinstance(kind, list) or not all(kind):
            continue  # A setting, or a component that the pipeline does without.
        place = folder / part
        is_network = (place / "config.json").exists() and not re.search("Processor|Token", kind[-1])
        if not place.is_dir():
            yield f"{part}/"
        elif is_network and not any(place.glob("*.safetensors")):
            yield f"{part}/*.safetensors"
        for index in place.glob("*.safetensors.index.json"):
            shards = sorted({*json.loads(index.read_bytes())["weight_map"].values()})
            yield from (f"{part}/{name}" for name in shards if not (place / name).exists())


def _download(repository: str) -> Path:
    try:
        with without_hub_telemetry():
            return Path(snapshot_download(repository, allow_patterns=[INDEX, *PATTERNS]))
    except Exception as error:  # The client raises its own, the system's and httpx's.
        raise ModelError(
            f"{repository} is not a folder beside the settings file, and could not be downloaded "
            f"({type(error).__name__}). Check `model`, the network and HF_HUB_OFFLINE."
        ) from error
