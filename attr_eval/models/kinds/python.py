"""Encoders that the user wrote: made by a factory, or given to `evaluate` as objects."""

import importlib
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from attr_eval.errors import ModelError, OptionError
from attr_eval.machine.failures import explained
from attr_eval.models.addresses import existing
from attr_eval.models.custom import FIX_IT, UNSTATED, CustomEncoder, has_method
from attr_eval.models.encoder import Encoder
from attr_eval.models.files import Files
from attr_eval.models.kind import Kind, digests_of, versions_of
from attr_eval.models.places import Hub
from attr_eval.models.spec import Factory, ModelSpec, Supplied
from attr_eval.storage.digests import digest_of
lazy from attr_eval.models.borrowed import BorrowedModule

FACTORY = r"\w+(?:\.\w+)*:\w+(?:\.\w+)*"
ITS_OWN = "the encoder's own"


class Python(Kind):
    sweep_usage = "package.module:factory@GLOB"
    before_path = f"{FACTORY}@"

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        factory, at, checkpoint = where.partition("@")
        if not re.fullmatch(FACTORY, factory):
            raise OptionError(f"Cannot use 'python:{where}'. Write python:package.module:factory.")
        spec = replace(spec, factory=Factory(factory, Path.cwd()))
        if not at:
            return spec
        path = existing(spec.name, checkpoint)
        return replace(spec, path=path, source=f"{factory}@{path.name}")

    def reads_text(self, spec: ModelSpec) -> bool:
        return has_method(_object_of(spec), "encode_texts")

    def files(self, spec: ModelSpec, hub: Hub) -> None:
        return None

    def fingerprint(self, spec: ModelSpec, files: Files | None, precision: str) -> dict[str, str]:
        encoder = _object_of(spec)
        with explained(f"{spec.name}: its fingerprint cannot be read", FIX_IT):
            stated = getattr(encoder, "fingerprint", None)
        if stated is not None and not isinstance(stated, str):
            raise ModelError(f"{spec.name}: its fingerprint must be a string. {FIX_IT}")
        return {
            # With the checkpoint's content, since a factory may state one text for all of them.
            "weights": digest_of([stated, *_checkpoint_digests(spec)]) if stated else UNSTATED,
            # Two classes may wrap one checkpoint, and state the same fingerprint.
            "architecture": digest_of(type(encoder).__name__),
            "preprocessing": ITS_OWN,
            "tokenizer": ITS_OWN if self.reads_text(spec) else "none",
            "precision": ITS_OWN,
            "libraries": versions_of(*self.libraries),
        }

    def encoder(self, spec: ModelSpec) -> Encoder:
        return CustomEncoder(spec.name, _object_of(spec))


KIND = Python()


def spec_of(
    encoder: object, name: str, transform: Callable[[Any], Any] | None, layers: Sequence[str]
) -> ModelSpec:
    source = type(encoder).__name__
    # Whoever holds a module has imported torch.
    is_module = "torch" in sys.modules and isinstance(encoder, sys.modules["torch"].nn.Module)
    if is_module and transform is not None:
        encoder = BorrowedModule(encoder, transform, layers)
    elif is_module and not has_method(encoder, "encode_images"):
        raise OptionError(
            f"{source} is a torch.nn.Module, so it needs transform=: the function that turns one "
            "Pillow image into its input, as in validation."
        )
    elif transform is not None or layers:
        raise OptionError(
            "transform= and layers= are for a torch.nn.Module. An encoder with encode_images "
            "prepares its own images, and names its own layers."
        )
    return ModelSpec(name=name, kind="python", source=source, supplied=Supplied(encoder))


def _object_of(spec: ModelSpec) -> object:
    if spec.factory and spec.factory.made is None:
        spec.factory.made = _made_by(spec.factory, spec.path)
    encoder = spec.factory.made if spec.factory else spec.supplied and spec.supplied.encoder
    if not has_method(encoder, "encode_images"):
        raise ModelError(
            f"{spec.name}: an object of type {type(encoder).__name__} has no method "
            f"encode_images. {FIX_IT}"
        )
    return encoder


def _made_by(factory: Factory, checkpoint: Path | None) -> object:
    module, _, function = factory.name.partition(":")
    # An installed command, unlike `python -m`, does not look in the folder where it was typed.
    if str(factory.folder) not in sys.path:
        sys.path.append(str(factory.folder))
    importlib.invalidate_caches()
    who = f"python:{factory.name}"
    with explained(f"{who} cannot be found", "Check the name and the current folder."):
        make = attrgetter(function)(importlib.import_module(module))
    with explained(f"{who} failed", FIX_IT):
        return make(checkpoint) if checkpoint else make()


def _checkpoint_digests(spec: ModelSpec) -> list[str]:
    paths = [spec.path, *sorted(spec.path.rglob("*"))] if spec.path else []
    return digests_of(spec, [path for path in paths if path.is_file()])
