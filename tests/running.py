"""Run the product as a user does, in a process of its own."""

import csv
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
ROOT = TESTS.parent
SHARED = Path(os.environ.get("ATTR_EVAL_TEST_DATA", ROOT.parent / "shared" / "data"))


def shared(name):
    """Other people's data, which the repository does not carry."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs {name} in the folder that ATTR_EVAL_TEST_DATA names")
    return SHARED / name


@dataclass
class Finished:
    status: int
    output: str
    folder: Path | None = None

    @property
    def rows(self):
        with (self.folder / "results.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text())

    def column(self, name):
        return [row[name] for row in self.rows]


def environment(**variables):
    paths = os.pathsep.join(filter(None, [str(variables.pop("PYTHONPATH", "")), str(TESTS)]))
    return {**os.environ, "PYTHONPATH": paths, **{k: str(v) for k, v in variables.items()}}


def start(*arguments, cwd, module="attr_eval", errors=subprocess.STDOUT, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=errors,
        encoding="utf-8",
    )


def finish(process, folder=None):
    try:
        output, _ = process.communicate(timeout=600)
    finally:
        process.kill()
    return Finished(process.returncode, output, folder)


def attr_eval(*arguments, cwd, **variables):
    return finish(start(*arguments, cwd=cwd, **variables))


def run(out, *arguments, **variables):
    """`attr-eval run`, writing to `out`."""
    return finish(start("run", "--out", out, *arguments, cwd=out.parent, **variables), out)


def toy(manifest, factory="middling", select="toy-color", name="toy"):
    """The arguments that run one of toys.py's encoders."""
    return ["--stimuli", manifest, "--model", f"{name}=python:toys:{factory}", "-k", select]
