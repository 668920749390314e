"""The built-in models, and those that --model and --weights describe."""

import glob
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from attr_eval.errors import ModelError, OptionError, unknown
from attr_eval.models.spec import Kind, ModelSpec, Resize, Supplied

PAPER_MODELS = ("cvcl", "dino_infant", "dino_imagenet", "clip", "siglip", "resnext")
BASELINE_MODELS = ("pixels", "untrained")
SWEPT_MODEL = "checkpoint"  # One name for all, so that `attr-eval compare` takes any two.
MAX_CHECKPOINTS = 10_000
KINDS: tuple[Kind, ...] = ("open_clip", "hf", "timm", "cvcl", "dino", "python")

RESIZES = {
    "cvcl": Resize(shorter_side=None, interpolation="bicubic"),
    "dino": Resize(shorter_side=256, interpolation="bicubic"),
}
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
TIMM_NAME = re.compile(r"\w+\.[\w-]+", re.ASCII)
WEIGHTS_SUFFIXES = {".bin", ".ckpt", ".pt", ".pth", ".safetensors", ".tar"}


def _cvcl(name: str, suffix: str = "") -> ModelSpec:
    stem = "cvcl_s_dino_resnext50_embedding"
    return ModelSpec(
        name=name,
        kind="cvcl",
        source=f"wkvong/{stem}" + (f" ({suffix.lstrip('_')})" if suffix else ""),
        repo=f"wkvong/{stem}",
        revision="f50eaa0c50a6076a5190b1dd52aeeb6c3e747045",
        filename=f"{stem}{suffix}.ckpt",
        architecture="resnext50_32x4d",
        resize=RESIZES["cvcl"],
    )


BUILTIN_MODELS: dict[str, ModelSpec] = {
    spec.name: spec
    for spec in (
        _cvcl("cvcl"),
        ModelSpec(
            name="dino_infant",
            kind="dino",
            source="eminorhan/dino_s_resnext50",
            repo="eminorhan/dino_s_resnext50",
            filename="dino_s_resnext50.pth",
            architecture="resnext50_32x4d",
            resize=Resize(shorter_side=224, interpolation="bilinear"),
        ),
        ModelSpec(
            name="dino_imagenet",
            kind="dino",
            source="dino_resnet50_pretrain.pth",
            url="https://dl.fbaipublicfiles.com/dino/dino_resnet50_pretrain/"
            "dino_resnet50_pretrain.pth",
            architecture="resnet50",
            resize=RESIZES["dino"],
        ),
        ModelSpec(
            name="clip",
            kind="open_clip",
            source="timm/resnet50_clip.openai",
            repo="timm/resnet50_clip.openai",
            revision="ec3d92cf63a5f9d591f0d611b736895966c73076",
            architecture="RN50-quickgelu",  # Plain RN50 loads too, and reads text wrongly.
        ),
        ModelSpec(
            name="siglip",
            kind="hf",
            source="google/siglip-base-patch16-224",
            repo="google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            architecture="siglip, width 768, depth 12, patch 16, size 224",
        ),
        ModelSpec(
            name="resnext",
            kind="torchvision",
            source="timm/resnext50_32x4d.tv2_in1k",
            repo="timm/resnext50_32x4d.tv2_in1k",
            filename="model.safetensors",
            architecture="resnext50_32x4d",
            resize=Resize(shorter_side=232, interpolation="bilinear"),
        ),
        _cvcl("cvcl_seed_1", "_seed_1"),
        _cvcl("cvcl_seed_2", "_seed_2"),
    )
}


def choose_models(added: Sequence[str], weights: Sequence[str]) -> dict[str, ModelSpec]:
    """The paper's six, with the values of --model (`added`) and --weights applied."""
    models = {name: BUILTIN_MODELS[name] for name in PAPER_MODELS}
    for option in added:
        name, equals, text = option.partition("=")
        if name in PAPER_MODELS:
            raise OptionError(
                f"{name} is one of the paper's models, which are always there. Select it with "
                f"-k {name}, give it a file with --weights {name}=PATH, or choose another name."
            )
        if name in models:
            raise OptionError(f"--model gives the name {name!r} twice. Rename one of them.")
        if bool(equals) == (name in BUILTIN_MODELS):
            extras = " or ".join(sorted(BUILTIN_MODELS.keys() - PAPER_MODELS))
            raise OptionError(
                f"Cannot use --model {option!r}. Write NAME=KIND:WHERE with a name of your own, "
                f"or just {extras}."
            )
        models[name] = parse_model(name, text) if equals else BUILTIN_MODELS[name]
    for option in weights:
        name, _, where = option.partition("=")
        if not where:
            raise OptionError(f"Cannot use --weights {option!r}. Write NAME=PATH.")
        if name not in BUILTIN_MODELS:
            raise OptionError(unknown("built-in model", name, BUILTIN_MODELS))
        if name in models and models[name].custom_weights:
            raise OptionError(f"--weights gives {name} two paths. Keep one.")
        path = _existing(name, where)
        models[name] = replace(
            BUILTIN_MODELS[name], path=path, source=path.name, custom_weights=True
        )
    return models


def parse_model(name: str, text: str) -> ModelSpec:
    """Read KIND:WHERE. A relative path starts at the current folder."""
    _check_name(name)
    prefix, _, where = text.partition(":")
    if not where:
        raise OptionError(f"Cannot use {text!r} as a model. Write KIND:WHERE, as in hf:org/name.")
    kind = next((kind for kind in KINDS if kind == prefix), None)
    if kind is None:
        raise OptionError(unknown("kind of model", prefix, KINDS))
    spec = ModelSpec(name=name, kind=kind, source=where, resize=RESIZES.get(kind))
    if kind == "python":
        if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", where):
            raise OptionError(f"Cannot use {text!r}. Write python:package.module:factory.")
        return replace(spec, factory=where, path=Path.cwd())
    if kind in RESIZES:
        path = _existing(name, where)
        return replace(spec, path=path, source=path.name)
    return _from_library(spec, where.removeprefix("hf-hub:"))


def spec_of_object(
    encoder: object, name: str, transform: Callable[[Any], Any] | None = None
) -> ModelSpec:
    """Describe an encoder that the caller already holds."""
    _check_name(name)
    source = type(encoder).__name__
    return ModelSpec(name=name, kind="python", source=source, supplied=Supplied(encoder, transform))


@dataclass(frozen=True)
class Checkpoint:
    """One step of a sweep. Calling it describes the model, or raises for this step alone."""

    text: str  # KIND:WHERE, as --model takes it.

    def __call__(self) -> ModelSpec:
        return parse_model(SWEPT_MODEL, self.text)


def checkpoints_of(text: str) -> tuple[str, dict[str, Checkpoint]]:
    """Read a sweep's KIND:GLOB: a text that identifies the sweep, and its checkpoints in order."""
    parts = re.fullmatch(r"((?:cvcl|dino|hf):|(?:open_clip|timm):(?:[\w./-]+@)?)(.+)", text)
    if not parts:
        raise OptionError(
            f"Cannot sweep {text!r}. Write cvcl:GLOB, dino:GLOB, hf:GLOB, open_clip:ARCH@GLOB or "
            "timm:ARCH@GLOB, in quotes."
        )
    pattern = os.path.expanduser(parts[2])  # noqa: PTH111 (a pattern is not a path)
    paths = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not 0 < len(paths) <= MAX_CHECKPOINTS:
        raise OptionError(
            f"{len(paths):,} files match {pattern}. Give a pattern for 1 to {MAX_CHECKPOINTS:,}."
        )
    root = Path(re.split(r"[*?\[]", pattern)[0] + "_").parent
    names = {"/".join(Path(path).parts[len(root.parts) :]): path for path in paths}
    ordered = sorted(names, key=natural_key)
    return f"{parts[1]}{root.resolve()}", {
        name: Checkpoint(parts[1] + names[name]) for name in ordered
    }


def natural_key(name: str) -> list[str | int]:
    """Sorts step9 before step10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def _from_library(spec: ModelSpec, where: str) -> ModelSpec:
    """A hub name, a folder, or ARCH@PATH."""
    is_here = _exists(where)
    if "@" in where and not is_here and spec.kind != "hf":
        architecture, _, where = where.partition("@")
        path = _existing(spec.name, where)
        spec = replace(spec, path=path, source=f"{architecture}@{path.name}")
        if HUB_NAME.fullmatch(architecture):
            return replace(spec, repo=architecture)
        if re.fullmatch(r"\w[\w.-]*", architecture):
            return replace(spec, architecture=architecture)
        raise OptionError(f"{spec.name}: before the @, write an architecture or a hub name.")
    if not is_here and Path(where).suffix not in WEIGHTS_SUFFIXES:
        if spec.kind == "timm" and TIMM_NAME.fullmatch(where):
            where = f"timm/{where}"
        if HUB_NAME.fullmatch(where):
            return replace(spec, repo=where, source=where)
        if re.fullmatch(r"\w[\w.-]*", where):
            example = "resnet18.a1_in1k" if spec.kind == "timm" else "org/name"
            raise ModelError(
                f"{spec.name}: {where} is neither a folder here nor a whole hub name. "
                f"Write it like {spec.kind}:{example}."
            )
    path = _existing(spec.name, where)
    if not path.is_dir():
        form = "the folder that holds it" if spec.kind == "hf" else f"{spec.kind}:ARCH@PATH"
        raise OptionError(
            f"{spec.name}: {path.name} alone records neither the architecture nor the "
            f"preprocessing. Give {form}."
        )
    return replace(spec, path=path, source=path.name)


def _exists(where: str) -> bool:
    try:
        return bool(where) and Path(where).expanduser().exists()
    except OSError, RuntimeError, ValueError:  # Too long, closed to us, or ~ of nobody.
        return False


def _existing(name: str, where: str) -> Path:
    if not _exists(where):
        raise ModelError(f"{name}: {where!r} does not exist. Check the path.")
    path = Path(where).expanduser().absolute()
    # A link stays a link, since last.ckpt may point elsewhere later.
    return path.resolve() if path.name == ".." else path


def _check_name(name: str) -> None:
    if not name.strip() or any(unicodedata.category(letter) in {"Cc", "Cs"} for letter in name):
        raise OptionError(f"Cannot name a model {name!r}. Use text without control characters.")
