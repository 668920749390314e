"""What the docs tell a user to type is run here, as written."""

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
    notebook, suite = blocks("docs/options.md", "python")
    (checkout / "notebook.py").write_text(notebook)
    assert "textvision" in finish(start(cwd=checkout, module="notebook")).output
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
    reference = pool_by_task(read_run(ROOT / "fixtures/reference_run.json").cases)
    assert len(reference) == 46
    page = text_of("docs/results.md")
    assert [
        t.id for t, p in reference.items() if f"{p.accuracy:.1f} ± {p.sd:.1f}" not in page
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor
