"""Each benchmark times the product and its yardstick in the same run, and adds a row to a table.

A missed target is shown, and fails nothing: a busy machine is no fault of the code.
"""

import platform
import re
import shutil
import time
from pathlib import Path

import pytest
import torch
from PIL import Image
from running import attr_eval
from stopwatch import evals, seconds

from attr_eval.machine.threads import usable_cores
from attr_eval.models.catalog import choose_models
from attr_eval.models.model import locate
from attr_eval.report.markup import Table
from attr_eval.storage.cache import cache_root

ROWS = pytest.StashKey[list]()
USERS_CACHE = cache_root().parent


@pytest.fixture
def record(pytestconfig):
    def add(what, ours, yardstick=None, *, speedup=None, at_most=None, unit="s"):
        """With `speedup`, the ratio is how many times faster; otherwise how many times as much."""
        row = [what, f"{ours:.3g} {unit}", "", "", ""]
        if yardstick:
            ratio = yardstick / ours if speedup is not None else ours / yardstick
            row[2:4] = f"{yardstick:.3g} {unit}", f"{ratio:.3g}×"
        if speedup:
            row[4] = f"at least {speedup:g}×: {'met' if ratio >= speedup else 'MISSED'}"
        if at_most:
            row[4] = f"at most {at_most:g}×: {'met' if ratio <= at_most else 'MISSED'}"
        pytestconfig.stash.setdefault(ROWS, []).append(row)

    return add


@pytest.fixture
def timed(benchmark):
    """Time the product with pytest-benchmark: the median of some rounds."""

    def median(work, rounds=1):
        benchmark.pedantic(work, rounds=rounds)
        return benchmark.stats.stats.median

    return median


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """The whole built-in set, rendered from nothing: its export, its cache and the seconds."""
    folder = tmp_path_factory.mktemp("rendered")
    begun = time.perf_counter()
    done = attr_eval("render", "--out", "export", cwd=folder, ATTR_EVAL_CACHE=folder / "cache")
    assert done.status == 0, done.output
    return folder / "export", folder / "cache", time.perf_counter() - begun


@pytest.fixture(scope="session")
def cold_cache(rendered, tmp_path_factory):
    """Makes caches that hold the rendered images and nothing else."""

    def make():
        cache = tmp_path_factory.mktemp("cache")
        [images] = rendered[1].glob("*/images")
        shutil.copytree(images, cache / images.relative_to(rendered[1]))
        return cache

    return make


@pytest.fixture(scope="session")
def warm_cache():
    """Your own cache, holding the whole paper for CLIP and SigLIP. Filling it is not timed."""
    evals("-k", "clip or siglip or audit", cache=USERS_CACHE)
    return USERS_CACHE


@pytest.fixture(scope="session")
def forward(rendered):
    """The seconds of one image's forward pass, from a converted graph on ready tensors."""

    paths = sorted(rendered[0].rglob("*.png"))[::1000]

    def of(name, count=64):
        encoder = locate(choose_models([], [])[name]).load("cpu", keep_graph=False)
        encoder.expect(10_000)
        list(encoder.embed_images([Image.open(path) for path in paths]))
        assert encoder.runtime.name == "openvino", encoder.runtime.reason
        tensors, graph = [torch.randn(3, 224, 224)] * count, encoder._images._graph
        return seconds(lambda: list(graph.blocks(tensors, 32))) / count

    return {name: of(name) for name in ("clip", "siglip")}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(tmp_path / "cache"))


def pytest_terminal_summary(terminalreporter, config):
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    terminalreporter.section(
        f"{named[1] if named else platform.processor()}, {usable_cores()} cores"
    )
    header = ["what", "attr_eval", "yardstick", "ratio", "target"]
    terminalreporter.line(Table(header, config.stash.get(ROWS, []), {1, 2, 3}).as_markdown())
