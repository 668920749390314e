"""The help, the progress bar, each model's table, and the command that repeats a run."""

import html
import io
import re
import shlex

import pytest
from running import ROOT, attr_eval, finish, run, start

from attr_eval import progress
from attr_eval.options import RunOptions, flags
from attr_eval.runner.provenance import repeating


def test_the_help_has_every_option_of_ours_and_examples_in_80_lines(tmp_path):
    done = attr_eval("run", "--help", cwd=tmp_path)
    assert done.status == 0
    assert len(done.output.splitlines()) <= 80
    assert all(f"--{flag.name} " in done.output for flag in flags(RunOptions))
    assert "attr-eval run --classes quick" in done.output


@pytest.mark.parametrize("workers", [0, 2])
def test_a_models_table_comes_when_it_is_done(workers, toy_set, tmp_path):
    models = ["--model", "one=python:toys:good", "--model", "two=python:toys:middling"]
    select = ["-k", "(one-color or two-color) and seed0", "-n", workers]
    done = run(tmp_path / "run", "--stimuli", toy_set, *models, *select, ATTR_EVAL_CACHE=tmp_path)
    during = done.output.partition("= attr_eval =")[0]
    ((model, shown),) = re.findall(r"^(\w+) +result .*\n.*prototype: color +(\S+)%", during, re.M)
    wanted = {"model": model, "mode": "prototype", "protocol": "released"}
    (row,) = (row for row in done.rows if wanted.items() <= row.items())
    assert shown == f"{float(row['accuracy']):.1f}"
    if not workers:
        assert during.index("one images") < during.index("result ") < during.index("two images")
        bars = [line for line in during.splitlines() if " images: " in line]
        assert all(re.fullmatch(r"\w+ images: .*(\||left|embed)", line) for line in bars)


@pytest.mark.parametrize("launcher", ["attr-eval", "pytest"])
def test_the_command_on_the_page_repeats_the_run(launcher, toy_set, tmp_path):
    options = [
        "--stimuli",
        toy_set,
        "--model",
        "toy=python:toys:middling",
        "--classes",
        "bell,apple",
    ]
    options += ["--prompt", "a {value} {class}, it's said", "-k", "toy-color and not seed1"]
    (tmp_path / "test_own.py").write_text(
        "import pytest\n\n@pytest.mark.cases(where=lambda case: case.seed == 2)\n"
        "def test_it(case, verify):\n    verify(case)\n"
    )
    (tmp_path / "images").symlink_to(toy_set.parent)
    options[1] = tmp_path / "images" / "manifest.csv"

    def launched(words, out):
        module = words[0].replace("-", "_")
        return finish(start(*words[1:], "--out", out, cwd=tmp_path, module=module), tmp_path / out)

    own = ["pytest", "-p", "attr_eval.plugin", tmp_path / "test_own.py"]
    first = launched([*(own if launcher == "pytest" else ["attr-eval", "run"]), *options], "first")
    page = (first.folder / "report.html").read_text("utf-8")
    command = html.unescape(re.search('<pre class="command">(.*?)</pre>', page)[1])
    assert str(tmp_path) not in command
    assert len(first.rows) == (4 if launcher == "pytest" else 8)
    assert launched(shlex.split(command), "again").rows == first.rows


def test_a_published_dataset_is_repeated_without_its_local_folder():
    options = RunOptions(photos=f"konkle:{ROOT}/konkle", stimuli="paper:data")
    assert repeating(options) == "attr-eval run --stimuli paper --photos konkle"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_there_is_one_estimate_and_it_counts_the_models_to_come(monkeypatch):
    stream = Terminal()
    bars = progress.Bars(stream, repeats=lambda label: 2)
    # Loading takes 50 s and says nothing of the speed, which is one image a second.
    for now, label, done in [(0, "a", 0), (50, "a", 10), (55, "b", 0), (60, "a", 20)]:
        monkeypatch.setattr(progress.time, "monotonic", lambda now=now: now)
        bars(label, done, 100)
    *_, last = re.findall("\r(.*?)\x1b", stream.getvalue())
    assert last == "a: 20/100 |###             | about 0:04:40 left, with 2 more to embed"
    # The cursor goes back to where pytest left it, and nothing of the bar stays.
    assert stream.getvalue().endswith("\x1b8")
    assert "\n" not in stream.getvalue()
    bars.close()
    assert stream.getvalue().endswith("\x1b[J")
