"""Finds a model's files and fingerprints them, all without importing torch."""

from dataclasses import dataclass
from typing import cast, get_args

from attr_eval.errors import AttrEvalError, ModelError, NotMeasurable, OptionError, unknown
from attr_eval.machine.failures import WRAP_IT, explained
from attr_eval.models.builtin import BUILTIN_MODELS
from attr_eval.models.custom import UNSTATED
from attr_eval.models.encoder import Encoder, Precision
from attr_eval.models.files import Files
from attr_eval.models.kinds import kind_named
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
from attr_eval.storage.digests import digest_of
lazy from attr_eval.models.kinds.vlm.encoder import ChatEncoder
lazy from attr_eval.models.runner import NetworkEncoder


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model whose files are on this machine."""

    spec: ModelSpec
    precision: Precision
    fingerprint: dict[str, str]
    files: Files | None  # None for an encoder that runs by itself, such as the user's own.

    @property
    def key(self) -> str | None:
        """What its embeddings are stored under. None if nothing says when they go stale."""
        return None if self.fingerprint["weights"] == UNSTATED else digest_of(self.fingerprint)

    @property
    def is_chat(self) -> bool:
        return kind_named(self.spec.kind).is_chat

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences for the summary and the report, on what had to be assumed."""
        return self.files.notes if self.files else ()

    def load(self, device: str, keep_graph: bool = True) -> Encoder:
        """The weights are read on first use. `keep_graph` stores the converted image tower."""
        if self.files is None:
            self._require_unchanged()
            return kind_named(self.spec.kind).encoder(self.spec)
        if device == "cpu" and self.precision == "fp16":
            raise OptionError(
                "--precision fp16 needs a GPU: most CPUs would compute in fp32 under that name. "
                "Use bf16 or fp32."
            )

        return (ChatEncoder if self.is_chat else NetworkEncoder)(
            self.spec,
            self.files,
            key=digest_of(self.fingerprint),
            device=device,
            precision=self.precision,
            keep_graph=keep_graph,
            require_unchanged=self._require_unchanged,
        )

    def _require_unchanged(self) -> None:
        kind = kind_named(self.spec.kind)
        if kind.fingerprint(self.spec, self.files, self.precision) != self.fingerprint:
            raise ModelError(
                f"{self.spec.name}: {self.spec.source} changed during the run. Run again, on a "
                "copy if training is still writing to it."
            )


def reads_text(spec: ModelSpec) -> bool:
    """Whether to collect cases with prompts. `Encoder.text_ability` has the last word."""
    return kind_named(spec.kind).reads_text(spec)


def is_present(spec: ModelSpec) -> bool:
    """Whether the model could run with no download."""
    try:
        files = _find_files(spec, Hub(download=False))
    except AttrEvalError:
        return False
    return files is None or all(path.is_file() for path in files.weights)


def check_precision(text: str) -> None:
    if text not in get_args(Precision):
        raise OptionError(unknown("precision", text, get_args(Precision)))


def locate(spec: ModelSpec, precision: str = "fp32") -> Model:
    """Find the files, download those that are missing, and fingerprint them."""
    check_precision(precision)
    hub = Hub(download=True)
    try:
        files = _find_files(spec, hub)
        if hub.is_unfinished:
            # Again, for the optional files that were looked for before the download began.
            files = _find_files(spec, hub)
            hub.finish()
    except NotMeasurable as error:
        raise NotMeasurable(f"{error} {_how_to_supply(spec)}") from error
    fingerprint = kind_named(spec.kind).fingerprint(spec, files, precision)
    return Model(
        spec=spec, precision=cast(Precision, precision), fingerprint=fingerprint, files=files
    )


def _find_files(spec: ModelSpec, hub: Hub) -> Files | None:
    with explained(f"{spec.name}: {spec.source} is not laid out as kind {spec.kind}", WRAP_IT):
        return kind_named(spec.kind).files(spec, hub)


def _how_to_supply(spec: ModelSpec) -> str:
    builtin = BUILTIN_MODELS.get(spec.name)
    if builtin and builtin.repo == spec.repo:
        return kind_named(spec.kind).how_to_supply(spec)
    what, where = ("its weights file", "PATH") if spec.filename else ("its files", "FOLDER")
    return f"Check the name, or copy {what} to this machine and give {spec.kind}:{where}."
