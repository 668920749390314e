"""Options, from the command line or else from the ini file."""

import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from attr_eval.anonymity import without_folders
from attr_eval.bundled import bundled
from attr_eval.options import BaselineOptions, RunOptions, flags, options_from
from attr_eval.runner.provenance import repeating


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("attr_eval", "attribute discrimination")
    for flag in flags(RunOptions):
        group.addoption(f"--{flag.name}", dest=f"attr_eval_{flag.field}", **flag.arguments)
        name, help_text = flag.name.replace("-", "_"), f"the default of --{flag.name}"
        # pytest.toml would refuse a single prompt, given as a string, where a list is declared.
        if isinstance(flag.default, tuple) and flag.field != "prompts":
            parser.addini(name, help_text, "linelist")
        elif isinstance(flag.default, bool):
            parser.addini(name, help_text, "bool")
        else:
            parser.addini(name, help_text, default=flag.default)


def read_options(config: pytest.Config) -> RunOptions:
    _refuse_a_gate_without_a_baseline(config)
    values = {}
    for flag in flags(RunOptions):
        value = config.getoption(f"attr_eval_{flag.field}")
        if value is None:
            value = config.getini(flag.name.replace("-", "_"))
            if isinstance(flag.default, tuple) and isinstance(value, str):
                value = [line.strip() for line in value.splitlines() if line.strip()]
        values[flag.field] = value
    return options_from(SimpleNamespace(**values), RunOptions)


def _refuse_a_gate_without_a_baseline(config: pytest.Config) -> None:
    """An unset variable in a CI script must not turn the comparison off in silence."""
    baseline = config.getoption("attr_eval_baseline")
    if baseline == "":
        raise pytest.UsageError("--baseline is empty. Name a run's folder, or its run.json.")
    for flag in [] if baseline or config.getini("baseline") else flags(BaselineOptions):
        if config.getoption(f"attr_eval_{flag.field}") is not None:
            raise pytest.UsageError(f"--{flag.name} does nothing alone. Add --baseline RUN.")


def repeating_command(config: pytest.Config, options: RunOptions) -> str:
    """By `attr-eval run` if it chose among all of evals/, and otherwise by pytest."""
    words = []
    for switch, name in (("-k", "keyword"), ("-m", "markexpr")):
        if expression := config.getoption(name):
            words += [switch, expression]
    for test in config.getoption("deselect") or ():
        words += ["--deselect", test]
    command = repeating(options, *words)
    if [Path(path).resolve() for path in config.args] == [bundled("evals").resolve()]:
        return command
    plugin = ["-p", "attr_eval.plugin"] * ("attr_eval.plugin" in config.invocation_params.args)
    start = shlex.join(["pytest", *plugin, *map(without_folders, config.args)])
    return start + command.removeprefix("attr-eval run")
