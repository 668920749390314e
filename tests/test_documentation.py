"""What the docs tell a user to type is run here, as written."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from running import ROOT, finish, start

from attr_eval.cli import build_parser
from attr_eval.core.pooled import pool_by_task
from attr_eval.options import RunOptions, flags
from attr_eval.results.files import COLUMNS, read_run
from attr_eval.results.names import task_title
from attr_eval.stimuli.rendering.settings import RenderSettings

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path):
    for name in ("evals", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "pytest.ini", tmp_path)
    return tmp_path


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh")], ids=lambda p: p.name
)
def test_the_commands_work(page, checkout, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(checkout / "summary.md"))
    steps = re.findall(r"run: ((?:attr-eval|cat) .*)", "".join(blocks(page, "yaml")))
    script = "\n".join([*blocks(page, "sh"), *steps])
    done = subprocess.run(["sh", "-ec", script], cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_other_commands_at_least_parse(page):
    for line in re.findall(r"^\$ attr-eval (?!run)([^&\n]*)", text_of(page), re.MULTILINE):
        assert (
            build_parser().parse_args(shlex.split(line, comments=True)).command == line.split()[0]
        )


def test_the_python_examples_work(checkout):
    *scripts, suite = blocks("docs/options.md", "python")
    (checkout / "script.py").write_text("\n".join(scripts))
    done = finish(start(cwd=checkout, module="script"))
    assert done.status == 0, done.output
    assert "textvision" in done.output
    assert "(72, " in done.output  # Six classes, each with 12 red images.
    (checkout / "test_suite.py").write_text(suite)
    arguments = ["--classes", "apple", "--model", "mine=python:examples.color_histogram:build"]
    assert (
        "12 passed"
        in finish(start("test_suite.py", *arguments, cwd=checkout, module="pytest")).output
    )


def test_the_documented_defaults_options_and_columns_are_the_real_ones():
    [settings] = blocks("docs/rendering.md", "toml")
    assert RenderSettings.model_validate(tomllib.loads(settings)) == RenderSettings()
    assert [
        f.name for f in flags(RunOptions) if f"--{f.name}" not in text_of("docs/options.md")
    ] == []
    assert [name for name in COLUMNS if f"`{name}`" not in text_of("docs/formats.md")] == []


def test_the_documented_results_are_the_reference_runs():
    """Each number must stand in its own test's row, and its own model's column."""
    reference = pool_by_task(read_run(ROOT / "fixtures/reference_run.json").cases)
    rows = [
        [cell.strip() for cell in line.split("|")]
        for line in text_of("docs/results.md").splitlines()
    ]
    shown = {(row[1], row[2]): row[3:5] for row in rows if len(row) > 5}
    assert len(reference) == 46
    for task, pooled in reference.items():
        cell = shown[task_title(task), task.protocol][["clip", "siglip"].index(task.model)]
        assert cell.startswith(f"{pooled.accuracy:.1f} ± {pooled.sd:.1f}"), task.id


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_the_notebook_runs(checkout):
    cells = json.loads(text_of("examples/tour.ipynb"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    (checkout / "tour.py").write_text("\n".join(code))
    done = finish(start(cwd=checkout, module="tour"))
    assert done.status == 0, done.output
    assert "The trials give the reported accuracy: True" in done.output
