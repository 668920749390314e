"""Finds a model's files and fingerprints them, all without importing torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import cast, get_args

from attr_eval.errors import AttrEvalError, ModelError, NotMeasurable, OptionError, unknown
from attr_eval.machine.failures import explained
from attr_eval.models import custom
from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.models.encoder import Encoder, Precision
from attr_eval.models.files import Files, find_files, hf_config_has_text
from attr_eval.models.spec import ModelSpec
from attr_eval.storage.digests import digest_of, file_digests
lazy from attr_eval.models.runner import NetworkEncoder

LOADER_VERSION = 1  # Raise it when a change to this layer moves any embedding.
LIBRARIES = {
    "open_clip": ("open_clip_torch", "timm"),
    "hf": ("transformers",),
    "timm": ("timm",),
    "cvcl": ("torchvision", "timm"),
    "dino": ("torchvision", "timm"),
    "torchvision": ("torchvision",),
    "python": (),
}
UNSTATED = "not stated"
ITS_OWN = "the encoder's own"


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model whose files are on this machine."""

    spec: ModelSpec
    precision: Precision
    fingerprint: dict[str, str]
    files: Files | None  # None for an encoder that the user wrote.
    notes: tuple[str, ...] = ()  # Sentences for the summary and the report.

    @property
    def key(self) -> str | None:
        """What its embeddings are stored under. None if nothing says when they go stale."""
        return None if self.fingerprint["weights"] == UNSTATED else digest_of(self.fingerprint)

    def load(self, device: str, keep_graph: bool = True) -> Encoder:
        """The weights are read on first use. `keep_graph` stores the converted image tower."""
        if self.files is None:
            self._require_unchanged()
            return custom.CustomEncoder(self.spec)
        if device == "cpu" and self.precision == "fp16":
            raise OptionError(
                "--precision fp16 needs a GPU: most CPUs would compute in fp32 under that name. "
                "Use bf16 or fp32."
            )

        return NetworkEncoder(
            self.spec,
            self.files,
            key=digest_of(self.fingerprint),
            device=device,
            precision=self.precision,
            keep_graph=keep_graph,
            require_unchanged=self._require_unchanged,
        )

    def _require_unchanged(self) -> None:
        if _fingerprint(self.spec, self.files, self.precision) != self.fingerprint:
            raise ModelError(
                f"{self.spec.name}: {self.spec.source} changed during the run. Run again, on a "
                "copy if training is still writing to it."
            )


def reads_text(spec: ModelSpec) -> bool:
    """Whether to collect cases with prompts. `Encoder.text_ability` has the last word."""
    if spec.kind == "python":
        return custom.has_text_encoder(spec)
    if spec.kind == "hf" and not spec.architecture:
        try:
            return hf_config_has_text(spec)
        except AttrEvalError:
            return True  # Its cases will say what is wrong.
    return spec.kind in {"hf", "open_clip", "cvcl"}


def is_present(spec: ModelSpec) -> bool:
    """Whether the model could run with no download."""
    if spec.kind == "python":
        return True
    try:
        return all(path.is_file() for path in find_files(spec, download=False).weights)
    except AttrEvalError:
        return False


def check_precision(text: str) -> None:
    if text not in get_args(Precision):
        raise OptionError(unknown("precision", text, get_args(Precision)))


def locate(spec: ModelSpec, precision: str = "fp32") -> Model:
    """Find the files, download those that are missing, and fingerprint them."""
    check_precision(precision)
    try:
        files = None if spec.kind == "python" else find_files(spec, download=True)
    except NotMeasurable as error:
        raise NotMeasurable(f"{error} {_how_to_supply(spec)}") from error
    fingerprint = _fingerprint(spec, files, precision)
    return Model(
        spec=spec, precision=cast(Precision, precision), fingerprint=fingerprint, files=files
    )


def _how_to_supply(spec: ModelSpec) -> str:
    builtin = BUILTIN_MODELS.get(spec.name)
    if builtin is None or builtin.repo != spec.repo:
        return f"Check the name, or copy its files to a folder and give {spec.kind}:FOLDER."
    if spec.kind == "hf":
        return f"Copy its files to a folder, and give --weights {spec.name}=FOLDER."
    file = spec.filename or ("the file" if spec.url else "open_clip_model.safetensors")
    return f"Fetch {file} some other way, and give --weights {spec.name}=PATH."


def _fingerprint(spec: ModelSpec, files: Files | None, precision: str) -> dict[str, str]:
    if files is None:
        stated = custom.stated_fingerprint(spec)
        return {
            "weights": digest_of(stated) if stated else UNSTATED,
            # Two classes may wrap one checkpoint, and state the same fingerprint.
            "architecture": digest_of(type(custom.encoder_of(spec)).__name__),
            "preprocessing": ITS_OWN,
            "tokenizer": ITS_OWN if custom.has_text_encoder(spec) else "none",
            "precision": ITS_OWN,
            "libraries": _libraries(spec.kind),
        }
    paths = [*files.weights, *files.config, *files.preprocessing, *files.tokenizer]
    with explained(f"{spec.name}: {spec.source} cannot be read", "Check the path."):
        digests = dict(zip(paths, file_digests(paths), strict=True))

    def content(group: Sequence[Path], *settings: str) -> str:
        return digest_of([*settings, *(digests[path] for path in group)])

    if spec.resize:
        side = spec.resize.shorter_side
        scaling = f"to {side} and cropped to 224" if side else "to 224 × 224"
        preprocessing = f"{spec.resize.interpolation} {scaling}"
    else:
        preprocessing = content(files.preprocessing or files.config, spec.architecture)
    return {
        "weights": content(files.weights),
        "architecture": content(files.config, spec.kind, spec.architecture),
        "preprocessing": preprocessing,
        "tokenizer": content(files.tokenizer) if files.tokenizer else "no separate files",
        "precision": precision,
        "libraries": _libraries(spec.kind),
    }


@cache
def _libraries(kind: str) -> str:
    # A build's tag, such as +cpu, differs between machines that compute the same.
    versions = [f"{name} {version(name).partition('+')[0]}" for name in LIBRARIES[kind]]
    return ", ".join([f"loader {LOADER_VERSION}", *versions])
