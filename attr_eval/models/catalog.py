"""Turns --model, --weights, a sweep's pattern or a caller's object into descriptions of models."""

import glob
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from attr_eval.errors import OptionError, unknown
from attr_eval.models.addresses import HUB_NAME, REVISION, WEIGHTS_SUFFIXES, existing, exists
from attr_eval.models.builtin import BASELINE_MODELS as BASELINE_MODELS
from attr_eval.models.builtin import BUILTIN_MODELS as BUILTIN_MODELS
from attr_eval.models.builtin import PAPER_MODELS as PAPER_MODELS
from attr_eval.models.kinds import offered_kinds, python
from attr_eval.models.places import Repository
from attr_eval.models.spec import ModelSpec

SWEPT_MODEL = "checkpoint"  # One name for all, so that `attr-eval compare` takes any two.
MAX_CHECKPOINTS = 10_000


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
            raise OptionError(
                f"Cannot use --model {option!r}. Write NAME=KIND:WHERE with a name of your own, "
                "or just a name that `attr-eval models` lists."
            )
        models[name] = parse_model(name, text) if equals else BUILTIN_MODELS[name]
    for option in weights:
        name, _, where = option.partition("=")
        if not where:
            raise OptionError(f"Cannot use --weights {option!r}. Write NAME=PATH.")
        if name not in BUILTIN_MODELS:
            raise OptionError(unknown("built-in model", name, BUILTIN_MODELS))
        if name in BASELINE_MODELS:
            raise OptionError(f"{name} has no weights to replace. Use --model {name}.")
        if name in models and models[name].custom_weights:
            raise OptionError(f"--weights gives {name} two paths. Keep one.")
        path = existing(name, where)
        models[name] = replace(
            BUILTIN_MODELS[name], path=path, source=path.name, custom_weights=True
        )
    return models


def parse_model(name: str, text: str) -> ModelSpec:
    """Read KIND:WHERE. A relative path starts at the current folder."""
    check_name(name)
    kind, _, where = text.partition(":")
    if not where:
        raise OptionError(f"Cannot use {text!r} as a model. Write KIND:WHERE, as in hf:org/name.")
    if kind not in (kinds := offered_kinds()):
        raise OptionError(unknown("kind of model", kind, kinds))
    for known in BUILTIN_MODELS.values():
        # A repository with a bare checkpoint records neither the file to take nor how to run it.
        if known.filename and (known.kind, known.repo) == (kind, where) and not exists(where):
            return replace(known, name=name)
    return kinds[kind].parse(ModelSpec(name=name, kind=kind, source=where), where)


def spec_of_object(
    encoder: object,
    name: str,
    transform: Callable[[Any], Any] | None = None,
    layers: Sequence[str] = (),
) -> ModelSpec:
    """Describe an encoder that the caller holds, or a torch.nn.Module and its `transform`.

    `layers` names submodules of the module, in place of its stages or blocks.
    """
    check_name(name)
    return python.spec_of(encoder, name, transform, layers)


@dataclass(frozen=True)
class Checkpoint:
    """One step of a sweep. Calling it describes the model, or raises for this step alone."""

    text: str  # KIND:WHERE, as --model takes it.

    def __call__(self) -> ModelSpec:
        return parse_model(SWEPT_MODEL, self.text)


def checkpoints_of(text: str) -> tuple[str, dict[str, Checkpoint]]:
    """Read a sweep's KIND:GLOB: a text that identifies the sweep, and its checkpoints in order."""
    kind, _, where = text.partition(":")
    kinds = offered_kinds()
    parts = re.fullmatch(f"({kinds[kind].before_path})(.+)", where) if kind in kinds else None
    if not parts:
        forms = ", ".join(f"{name}:{each.sweep_usage}" for name, each in kinds.items())
        raise OptionError(f"Cannot sweep {text!r}. Write one of {forms}, in quotes.")
    prefix = f"{kind}:{parts[1]}"
    root, found = _matching_paths(parts[2])
    repo, _, pattern = where.removeprefix("hf-hub:").partition("@")
    is_pattern_of_revisions = Path(pattern).suffix not in WEIGHTS_SUFFIXES and all(
        REVISION.fullmatch(re.sub(r"[*?]|\[.*?\]", "0", each)) for each in pattern.split(",")
    )
    if not found and HUB_NAME.fullmatch(repo) and is_pattern_of_revisions:
        prefix, root, found = f"{kind}:{repo}@", "", _matching_revisions(repo, pattern)
    if not 0 < len(found) <= MAX_CHECKPOINTS:
        raise OptionError(
            f"{len(found):,} {'files' if root else 'revisions'} match {parts[2]}. Give a pattern "
            f"for 1 to {MAX_CHECKPOINTS:,}."
        )
    ordered = sorted(found, key=natural_key)
    return prefix + root, {name: Checkpoint(prefix + found[name]) for name in ordered}


def _matching_paths(pattern: str) -> tuple[str, dict[str, str]]:
    """The folder in which the pattern starts, and the paths by their names within it."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (a pattern is not a path)
    root = Path(re.split(r"[*?\[]", pattern)[0] + "_").parent
    paths = glob.glob(pattern, recursive=True)  # noqa: PTH207
    names = {"/".join(Path(path).parts[len(root.parts) :]): path for path in paths}
    return str(root.resolve()), names


def _matching_revisions(repo: str, pattern: str) -> dict[str, str]:
    """Commas part the patterns. One with no wildcard is taken as it is, so it may be a commit."""
    patterns = pattern.split(",")
    names = [each for each in patterns if REVISION.fullmatch(each)]
    if len(names) < len(patterns):
        listed = Repository(repo, download=True).branches_and_tags()
        names += [name for name in listed if any(fnmatchcase(name, each) for each in patterns)]
    return {name: name for name in names}


def natural_key(name: str) -> list[str | int]:
    """Sorts step9 before step10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def check_name(name: str) -> None:
    if not name.strip() or any(unicodedata.category(letter) in {"Cc", "Cs"} for letter in name):
        raise OptionError(f"Cannot name a model {name!r}. Use text without control characters.")
