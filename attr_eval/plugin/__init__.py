"""The pytest plugin. Load it with `-p attr_eval.plugin`; it has no entry point on purpose."""

import shutil
import tempfile
from pathlib import Path

import pytest

from attr_eval.plugin.controller import Controller
from attr_eval.plugin.fixtures import harness, measure, verify
from attr_eval.plugin.options import add_options, read_options
from attr_eval.plugin.selection import Selector
from attr_eval.plugin.worker import WORKER, Worker

__all__ = ["harness", "measure", "verify"]

MARKERS = (
    "cases(where, experiment, optional): run once for each `case` that `where(case)` accepts",
    *(f"figure{number}: the cases of the paper's Figure {number}" for number in range(3, 7)),
    "table1: the cases of the paper's Table 1",
    "claim: all of the paper's claims",
    *(f"claim{number}: the paper's claim {number}" for number in range(1, 10)),
    "audit: the checks of the images",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if given := getattr(config, "workerinput", None):
        scratch, number = Path(given["attr_eval_scratch"]), int(given["workerid"][2:])
    else:
        scratch, number = Path(tempfile.mkdtemp(prefix="attr_eval-")), 0
        config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    worker = config.stash[WORKER] = Worker(read_options(config), scratch, number)
    config.pluginmanager.register(Selector(worker))
    if not given:  # Only the controller sees every case.
        config.pluginmanager.register(Controller(config, worker))
