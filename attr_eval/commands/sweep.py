"""Evaluate the checkpoints of a training run. Exits 1 if any could not be measured."""

import glob
import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from attr_eval.api import harness_of, run_cases
from attr_eval.errors import AttrEvalError, OptionError
from attr_eval.measuring.material import Material
from attr_eval.measuring.provenance import repeating
from attr_eval.models.catalog import parse_model
from attr_eval.options import Options, RunOptions, options_from
from attr_eval.progress import Bars, Progress
from attr_eval.report.sweep import write_sweep_figure
from attr_eval.results.files import COLUMNS, RUN_FILE, read_run, result_rows, write_run
from attr_eval.results.pooled import pool_by_task
from attr_eval.results.run import Run
from attr_eval.stimuli.labels import path_safe
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import require_unused, write_atomically
from attr_eval.storage.spreadsheet import Cell, to_csv

MODEL = "checkpoint"  # One name for all, so that `attr-eval compare` takes any two.
MAX_CHECKPOINTS = 10_000


def main(arguments: Namespace) -> int:
    options, bars = options_from(arguments, Options), Bars(sys.stderr)
    prefix, root, checkpoints = _find(arguments.checkpoints)
    material = Material.open(options, bars)
    folder = _open_folder(arguments.out, f"{prefix}{root}", options)
    failures = 0
    for number, (name, path) in enumerate(checkpoints.items(), start=1):
        print(f"[{number}/{len(checkpoints)}] {name}", flush=True)
        try:
            run = _evaluate(f"{prefix}{path}", options, material, bars)
        except OptionError:
            raise  # It would be the same for every checkpoint.
        except AttrEvalError as error:
            bars.close()
            print(f"  not measured: {error}", flush=True)
            failures += 1
        else:
            write_run(run, folder / "runs" / _folder_name(name))
    if _sum_up(folder):
        print(f"Wrote sweep.csv, sweep.pdf and sweep.png in {folder}")
    if failures:
        print(f"{failures} of {len(checkpoints)} checkpoints could not be measured.")
    return int(failures > 0)


def _evaluate(model: str, options: Options, material: Material, progress: Progress) -> Run:
    specs = {MODEL: parse_model(MODEL, model)}
    command = repeating(RunOptions(**asdict(options), models=(f"{MODEL}={model}",)), "-k", MODEL)
    # A converted graph is as large as its checkpoint, and is used once.
    with harness_of(specs, options, material, progress, keep_graphs=False) as harness:
        return run_cases(harness, lambda case: True, command)


def natural_key(name: str) -> list[str | int]:
    """Sorts step9 before step10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def steps_of(names: Sequence[str]) -> tuple[str, dict[str, int]]:
    """The training step in each name that has one; or, if that gives no curve, their order."""
    for label, pattern in (
        ("step", r"(?:step|iter)\D?([0-9]+)"),
        ("epoch", r"epoch\D?([0-9]+)"),
        ("step", r"([0-9]+)\D*$"),
    ):
        matches = {name: re.search(pattern, name, re.IGNORECASE) for name in names}
        steps = {name: int(match[1]) for name, match in matches.items() if match}
        rising = list(steps.values()) == sorted(set(steps.values()))
        if rising and len(steps) >= min(2, len(names)):
            return label, steps
    return "checkpoint", {name: place for place, name in enumerate(names, start=1)}


def _find(text: str) -> tuple[str, Path, dict[str, str]]:
    """What precedes the path in KIND:WHERE, the checkpoints' folder, and their paths by name."""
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
    return parts[1], root.resolve(), {name: names[name] for name in sorted(names, key=natural_key)}


def _open_folder(out: str, checkpoints: str, options: Options) -> Path:
    """A sweep goes on in a folder that the same sweep began, and in no other used one."""
    folder = Path(out or f"reports/sweep-{datetime.now():%Y%m%d-%H%M%S}")
    identity = digest_of([checkpoints, asdict(options) | {"scheduler": "", "accelerator": ""}])
    if (earlier := read_checked(folder / "sweep.json")) != identity:
        if earlier:
            raise OptionError(
                f"{folder} holds a sweep of another folder, or with other options. Repeat those "
                "to go on with it, or give --out a new folder."
            )
        require_unused(folder)
        write_checked(folder / "sweep.json", identity)
    return folder


def _folder_name(name: str) -> str:
    return re.sub(r"[^\w.=-]", lambda match: path_safe(match[0]), name)


def _sum_up(folder: Path) -> bool:
    """From all the folder's runs, since training may have deleted the older checkpoints."""
    files = folder.glob(f"runs/*/{RUN_FILE}")
    names = sorted((file.parent.name for file in files), key=natural_key)
    if not names:
        return False
    label, steps = steps_of(names)
    points = []
    rows: list[list[Cell]] = []
    for name in names:
        run = read_run(folder / "runs" / name)
        if name in steps:
            points.append((float(steps[name]), pool_by_task(run.cases)))
        else:
            print(f"{name} has no {label} in its name, so it is in the table but not the figure.")
        rows += [[name, steps.get(name), *row] for row in result_rows(run)]
    write_atomically(folder / "sweep.csv", to_csv(["checkpoint", "step", *COLUMNS], rows))
    write_sweep_figure(points, label, folder)
    return True
