"""Reads the WHERE of KIND:WHERE: a path, or a name on the Hugging Face hub."""

import re
from dataclasses import replace
from pathlib import Path

from attr_eval.errors import ModelError, OptionError
from attr_eval.models.spec import ModelSpec

WORD = r"\w[\w.-]*"
HUB_NAME = re.compile(rf"{WORD}/{WORD}", re.ASCII)
REVISION = re.compile(rf"{WORD}|refs/pr/[0-9]+", re.ASCII)
WEIGHTS_SUFFIXES = {".bin", ".ckpt", ".pt", ".pth", ".safetensors", ".tar"}
BEFORE_CHECKPOINT = r"(?:[\w./:-]+@)?"  # The ARCH@ of ARCH@PATH.


def hub_or_folder(
    spec: ModelSpec, where: str, *, for_a_file: str, example: str = "org/name"
) -> ModelSpec:
    """org/name, org/name@revision or a folder. `for_a_file` says what to give in a file's place."""
    if on_hub := _on_hub(spec, where):
        return on_hub
    if not _may_be_path(where) and re.fullmatch(WORD, where):
        raise ModelError(
            f"{spec.name}: {where} is neither a folder here nor a whole hub name. "
            f"Write it like {spec.kind}:{example}."
        )
    path = existing(spec.name, where)
    if not path.is_dir():
        raise OptionError(
            f"{spec.name}: {path.name} alone records neither the architecture nor the "
            f"preprocessing. Give {for_a_file}."
        )
    return replace(spec, path=path, source=path.name)


def hub_folder_or_checkpoint(spec: ModelSpec, where: str, example: str = "org/name") -> ModelSpec:
    """As `hub_or_folder`, or ARCH@PATH, where ARCH is the library's name or a hub name."""
    architecture, at, checkpoint = where.removeprefix("hf-hub:").partition("@")
    if not at or exists(where) or _on_hub(spec, where):
        return hub_or_folder(spec, where, for_a_file=f"{spec.kind}:ARCH@PATH", example=example)
    path = existing(spec.name, checkpoint)
    spec = replace(spec, path=path, source=f"{architecture}@{path.name}")
    if HUB_NAME.fullmatch(architecture):
        return replace(spec, repo=architecture)
    if re.fullmatch(WORD, architecture):
        return replace(spec, architecture=architecture)
    raise OptionError(f"{spec.name}: before the @, write an architecture or a hub name.")


def _on_hub(spec: ModelSpec, where: str) -> ModelSpec | None:
    where = where.removeprefix("hf-hub:")
    repo, at, revision = where.partition("@")
    if _may_be_path(where) or not HUB_NAME.fullmatch(repo):
        return None
    if at and (exists(revision) or not REVISION.fullmatch(revision)):
        return None
    return replace(spec, repo=repo, revision=revision or "main", source=where)


def _may_be_path(where: str) -> bool:
    return exists(where) or Path(where).suffix in WEIGHTS_SUFFIXES


def exists(where: str) -> bool:
    try:
        return bool(where) and Path(where).expanduser().exists()
    except OSError, RuntimeError, ValueError:  # Too long, closed to us, or ~ of nobody.
        return False


def existing(name: str, where: str) -> Path:
    if not exists(where):
        raise ModelError(f"{name}: {where!r} does not exist. Check the path.")
    path = Path(where).expanduser().absolute()
    # A link stays a link, since last.ckpt may point elsewhere later.
    return path.resolve() if path.name == ".." else path
