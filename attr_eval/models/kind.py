"""What a kind of model has to say about itself. The defaults suit one checkpoint file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from attr_eval.errors import ModelError
from attr_eval.machine.failures import explained
from attr_eval.models.addresses import existing
from attr_eval.models.encoder import Encoder
from attr_eval.models.files import Files, weights_of
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
from attr_eval.storage import downloads
from attr_eval.storage.digests import digest_of, file_digests
lazy from attr_eval.models.network import Network

LOADER_VERSION = 2  # Raise it when a change to this layer moves any embedding.


class Kind:
    sweep_usage = ""  # What follows KIND: in a sweep. Empty if --model does not take the kind.
    before_path = ""  # A regular expression for what precedes the path in WHERE.
    is_chat = False  # Whether it answers questions about an image, in place of embedding prompts.
    libraries: tuple[str, ...] = ("torch", "torchvision", "pillow")  # All that touch a number.

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        """Fill in what the WHERE of KIND:WHERE says."""
        path = existing(spec.name, where)
        return replace(spec, path=path, source=path.name)

    def reads_text(self, spec: ModelSpec) -> bool:
        """Whether to collect cases with prompts. `Encoder.text_ability` has the last word."""
        return False

    def files(self, spec: ModelSpec, hub: Hub) -> Files | None:
        """All that `build` may read. None for a kind that has `encoder` in place of `build`.

        Raises NotMeasurable for what cannot be downloaded, ModelError for the user's own files.
        """
        if spec.path and spec.path.is_dir():
            raise ModelError(f"{spec.name}: {spec.source} is a folder. Give the checkpoint's file.")
        if spec.url and not spec.path:
            fetch = downloads.download if hub.download else downloads.download_path
            return Files(weights=[fetch(spec.url)])
        return Files(weights=weights_of(spec, hub.places(spec), spec.filename))

    def how_to_supply(self, spec: ModelSpec) -> str:
        """The next step for a built-in model that cannot be downloaded."""
        file = spec.filename or "the weights file"
        return f"Fetch {file} some other way, and give --weights {spec.name}=PATH."

    def fingerprint(self, spec: ModelSpec, files: Files | None, precision: str) -> dict[str, str]:
        """All that the embeddings depend on, in parts that a comparison of two runs can name."""
        assert files is not None

        def content(group: Sequence[Path], *settings: str) -> str:
            return digest_of([*settings, *digests_of(spec, group)])

        preprocessing = content(files.preprocessing or files.config, spec.architecture)
        return {
            "weights": content([*files.weights, *files.adapter]),
            "architecture": content(files.config, spec.kind, spec.architecture, *files.settings),
            "preprocessing": str(spec.resize or preprocessing),
            "tokenizer": content(files.tokenizer) if files.tokenizer else "no separate files",
            "precision": precision,
            "libraries": versions_of(*self.libraries, *files.libraries),
        }

    def build(self, spec: ModelSpec, files: Files) -> Network:
        """PyTorch modules, which the runtimes place on a device and may convert."""
        raise NotImplementedError

    def encoder(self, spec: ModelSpec) -> Encoder:
        """An encoder that runs by itself, with no device from the pool."""
        raise NotImplementedError


def digests_of(spec: ModelSpec, paths: Sequence[Path]) -> list[str]:
    with explained(f"{spec.name}: {spec.source} cannot be read", "Check the path."):
        return file_digests(paths)


@cache
def versions_of(*libraries: str) -> str:
    # A build's tag, such as +cpu, differs between machines that compute the same.
    versions = [f"{name} {version(name).partition('+')[0]}" for name in libraries]
    return ", ".join([f"loader {LOADER_VERSION}", *versions])
