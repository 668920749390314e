"""The `attr-eval` command. Each subcommand is a module here with `main`, imported when it runs."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from attr_eval import __version__
from attr_eval.errors import AttrEvalError
from attr_eval.options import BaselineOptions, Options, flags

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe has no code for "→".
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = argparse.Namespace(command="run", pytest_arguments=words[1:])
    try:
        try:
            if words[:1] != ["run"]:  # Its arguments are pytest's to read.
                arguments = build_parser().parse_args(words)
            return int(importlib.import_module(f"{__name__}.{arguments.command}").main(arguments))
        finally:
            sys.stdout.flush()
    except AttrEvalError as error:
        print(f"attr-eval: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        # A sweep with no --out would begin another folder.
        resumes = arguments.command in {"render", "generate", "sweep"} and arguments.out
        advice = " The same command goes on from here." if resumes else ""
        print(f"\nInterrupted.{advice}", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # As under `| head`. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attr-eval",
        description="Measure whether vision models tell color, size and texture apart.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")

    command("run", "run the benchmark; takes the arguments of `pytest evals`")

    report = command("report", "rebuild the reports of a run, or join several runs")
    report.add_argument("runs", nargs="+", metavar="RUN")
    _add_out(report, required=False)

    compare = command("compare", "say whether a run got worse than an earlier one, and why")
    compare.add_argument("old", metavar="OLD")
    compare.add_argument("new", metavar="NEW")
    compare.add_argument("--markdown", action="store_true", help="print it for a pull request")
    compare.add_argument(
        "--out", metavar="DIR", help="also write NEW's reports with the comparison"
    )
    _add_options(compare, BaselineOptions)

    sweep = command("sweep", "evaluate the checkpoints of a training run, and plot them by step")
    sweep.add_argument("checkpoints", metavar="KIND:GLOB", help="such as 'cvcl:run/*.ckpt'")
    _add_out(sweep, required=False)
    _add_options(sweep, Options)

    render = command("render", "write the rendered images, their manifest and contact sheets")
    render.add_argument("settings", nargs="?", metavar="SETTINGS", help="a TOML file")
    _add_out(render, required=True)
    render.add_argument("--ladders", action="store_true", help="write those for thresholds instead")
    _add_options(render, Options, only={"classes", "turn"})

    generate = command("generate", "make new images with a diffusion model")
    generate.add_argument("settings", metavar="SETTINGS", help="a TOML file")
    generate.add_argument(
        "--part", default="1/1", metavar="I/N", help="do one share of the classes"
    )
    _add_out(generate, required=True)
    _add_options(generate, Options, only={"classes", "accelerator"})

    study = command("study", "write two-choice trials, and a page that shows them to people")
    _add_out(study, required=True)
    study.add_argument("--trials", type=int, default=48, metavar="N", help="how many (default 48)")
    study.add_argument("--seed", type=int, default=0, metavar="N", help="draws them (default 0)")
    study.add_argument(
        "--attribute", dest="attributes", action="append", default=[], metavar="NAME",
        help="what to test; repeatable (default: all that the images have)",
    )  # fmt: skip
    study.add_argument(
        "--mode", dest="modes", action="append", choices=["prototype", "textvision", "thresholds"],
        help="match to a picture (default), to words, or on a ladder; repeatable",
    )  # fmt: skip
    _add_options(study, Options, only={"stimuli", "classes", "turn"})

    audit = command("audit", "check that images vary what their labels say, and nothing else")
    audit.add_argument("stimuli", metavar="SOURCE", help="as for --stimuli")
    _add_options(audit, Options, only={"classes", "attributes"})

    vocabulary = command("vocabulary", "show which of the benchmark's words a model has heard")
    given = vocabulary.add_mutually_exclusive_group()
    given.add_argument("--vocabulary", metavar="FILE", help="a vocab.json, in place of CVCL's own")
    given.add_argument("--weights", metavar="cvcl=PATH", help="a checkpoint in CVCL's layout")

    command("models", "list the built-in models, and whether their weights are here")

    cache = command("cache", "show what is cached, or prune it")
    cache.add_argument(
        "--prune", nargs="*", metavar="AREA", help="delete what is in these areas (default: all)"
    )
    cache.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="prune only older entries"
    )
    return parser


def _add_out(parser: argparse.ArgumentParser, required: bool) -> None:
    default = "" if required else " (default: a new one under reports/)"
    parser.add_argument(
        "--out", required=required, default="", metavar="DIR", help=f"the folder to write{default}"
    )


def _add_options(
    parser: argparse.ArgumentParser,
    options: type[Options | BaselineOptions],
    only: set[str] | None = None,
) -> None:
    for flag in flags(options):
        if only is None or flag.field in only:
            parser.add_argument(f"--{flag.name}", dest=flag.field, **flag.arguments)
