"""How a command ends when it is interrupted, or when nobody reads its output."""

import pytest
from running import start

from attr_eval.cli import audit, main, render, sweep


@pytest.mark.parametrize(
    ("module", "arguments", "resumes"),
    [
        (render, ["render", "--out", "x"], True),
        (sweep, ["sweep", "cvcl:*", "--out", "x"], True),
        (sweep, ["sweep", "cvcl:*"], False),
        (audit, ["audit", "builtin"], False),
    ],
)
def test_only_what_resumes_says_so(module, arguments, resumes, monkeypatch, capsys):
    def interrupted(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(module, "main", interrupted)
    assert main(arguments) == 130
    assert ("goes on" in capsys.readouterr().err) == resumes


@pytest.mark.parametrize("arguments", [["cache"], ["--help"], ["run", "--collect-only"]])
def test_a_closed_pipe_is_no_crash(arguments, tmp_path):
    process = start(*arguments, cwd=tmp_path, errors=(tmp_path / "errors").open("w"))
    process.stdout.close()
    assert process.wait() in {0, 141}
    assert (tmp_path / "errors").read_text() == ""
