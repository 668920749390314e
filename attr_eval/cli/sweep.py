"""Evaluate the checkpoints of a training run. Exits 1 if any could not be measured."""

import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from attr_eval.core.pooled import pool_by_task
from attr_eval.core.run import Run
from attr_eval.errors import AttrEvalError, OptionError, listed
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.models.catalog import Checkpoint, checkpoints_of, natural_key
from attr_eval.options import Options, RunOptions, options_from
from attr_eval.progress import Bars
from attr_eval.regression.causes import input_causes
from attr_eval.report.sweep import write_sweep_figure
from attr_eval.results.files import COLUMNS, RUN_FILE, read_run, result_rows, write_run
from attr_eval.runner.direct import open_session, run_cases
from attr_eval.runner.provenance import repeating
from attr_eval.stimuli.labels import path_safe
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import require_unused, write_atomically
from attr_eval.storage.spreadsheet import Cell, to_csv


def main(arguments: Namespace) -> int:
    options, bars = options_from(arguments, Options), Bars(sys.stderr)
    identity, checkpoints = checkpoints_of(arguments.checkpoints)
    stimuli = Stimuli.open(options, bars)
    folder = _open_folder(arguments.out, identity, options)
    earlier = next(map(read_run, folder.glob(f"runs/*/{RUN_FILE}")), None)
    failures = 0
    for number, (name, checkpoint) in enumerate(checkpoints.items(), start=1):
        print(f"[{number}/{len(checkpoints)}] {name}", flush=True)
        try:
            run = _evaluate(checkpoint, options, stimuli)
        except OptionError:
            raise  # It would be the same for every checkpoint.
        except AttrEvalError as error:
            bars.close()
            print(f"  not measured: {error}", flush=True)
            failures += 1
        else:
            if earlier and (changed := list(input_causes(earlier, run))):
                raise OptionError(
                    f"{folder} holds results on other images or trials, and one curve cannot have "
                    f"both:\n{listed(changed)}\nGive --out a new folder."
                )
            write_run(run, folder / "runs" / _folder_name(name))
    if _sum_up(folder):
        print(f"Wrote sweep.csv, sweep.pdf and sweep.png in {folder}")
    if failures:
        print(f"{failures} of {len(checkpoints)} checkpoints could not be measured.")
    return int(failures > 0)


def _evaluate(checkpoint: Checkpoint, options: Options, stimuli: Stimuli) -> Run:
    spec = checkpoint()
    whole = RunOptions(**asdict(options), models=(f"{spec.name}={checkpoint.text}",))
    # A converted graph is as large as its checkpoint, and is used once.
    with open_session(
        whole, {spec.name: spec}, stimuli.progress, stimuli, keep_graphs=False
    ) as session:
        cases = [case for name in session.chosen for case in session.cases(name)]
        return run_cases(session, cases, repeating(whole, "-k", spec.name))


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
