"""The options of a run, described once for pytest, the command line and `evaluate`."""

from dataclasses import dataclass, field, fields
from typing import Any

DEFAULT_PROMPT = "{value} {class}"


def _option(default: object, metavar: str, help_text: str, flag: str = "") -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": help_text, "flag": flag})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to measure. A tuple is an option that may be given several times."""

    experiments: tuple[str, ...] = _option(
        (), "NAME", "paper (default), another of docs/experiments.md, or all", flag="experiment"
    )
    stimuli: str = _option(
        "builtin", "SOURCE", "builtin (default), settings.toml, manifest.csv, paper or paper:DIR"
    )
    photos: str = _option("", "SOURCE", "for the class tests: konkle, konkle:DIR or manifest.csv")
    classes: str = _option("", "A,B", "a subset of the classes; `quick` is a fixed six")
    attributes: tuple[str, ...] = _option(
        (), "COLUMN", "also test this column of the manifest", flag="attribute"
    )
    study: str = _option("", "DIR", "score on the trials of this folder of `attr-eval study`")
    color_survey: str = _option("", "FILE", "for naming: a copy of the xkcd survey, c3_data.json")
    prompts: tuple[str, ...] = _option(
        (), "TEMPLATE", f'default "{DEFAULT_PROMPT}"; several make an ensemble', flag="prompt"
    )
    words: str = _option("", "FILE", "other words for some labels: english, or a table")
    turn: str = _option("", "DEGREES", "between the two views of a ladder (default 15)")
    accelerator: str = _option("auto", "DEVICE", "auto (default), cpu, cuda[:N] or mps")
    precision: str = _option("fp32", "TYPE", "fp32 (default), bf16 or fp16")
    scheduler: str = _option("", "ADDRESS", "embed on the Dask cluster of this scheduler")


@dataclass(frozen=True, kw_only=True)
class BaselineOptions:
    """How to compare with a baseline."""

    baseline_models: tuple[str, ...] = _option(
        (), "NAME=OLD", "compare a model with one of another name", flag="baseline-model"
    )
    tolerance: str = _option("", "POINTS", "a significant drop fails if over this (default 1)")
    alpha: str = _option("", "P", "the chance of any false alarm (default 0.05)")
    mean_drop: str = _option("", "POINTS", "a mean drop over this always fails (default 10)")
    class_drop: str = _option("", "POINTS", "so does a drop over this in one class (default 30)")


@dataclass(frozen=True, kw_only=True)
class RunOptions(BaselineOptions, Options):
    """All that a pytest run takes."""

    models: tuple[str, ...] = _option(
        (), "NAME=KIND:WHERE", "add a model, such as mine=hf:org/name or pixels", flag="model"
    )
    weights: tuple[str, ...] = _option((), "NAME=PATH", "a local file for a built-in model")
    answers: tuple[str, ...] = _option((), "NAME=FILE", "a group of people's answers to --study")
    vocabulary: str = _option("", "FILE", "a vocab.json to analyse in place of CVCL's own")
    baseline: str = _option("", "RUN", "fail the cases that got worse than in this run")
    out: str = _option("", "DIR", "the run's folder (default: a new one under reports/)")
    trials: bool = _option(False, "", "also write every trial and its scores to trials.parquet")
    embed_images: bool = _option(False, "", "show your own images and photos in the report")


@dataclass(frozen=True)
class Flag:
    """One option as argparse and pytest want it."""

    field: str
    name: str
    default: object
    arguments: dict[str, Any]


def flags(options: type[Options | BaselineOptions]) -> list[Flag]:
    described = []
    for each in fields(options):
        arguments = {"default": None, "help": each.metadata["help"]}
        if isinstance(each.default, bool):
            arguments["action"] = "store_true"
        else:
            arguments["action"] = "append" if isinstance(each.default, tuple) else "store"
            arguments["metavar"] = each.metadata["metavar"]
        name = each.metadata["flag"] or each.name.replace("_", "-")
        described.append(Flag(each.name, name, each.default, arguments))
    return described


def options_from[Kind: (Options, BaselineOptions, RunOptions)](
    arguments: object, options: type[Kind]
) -> Kind:
    """Fill in those that `arguments` has a value for."""
    given = {flag.field: getattr(arguments, flag.field, None) for flag in flags(options)}
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in given.items()
        if value is not None
    }
    return options(**values)
