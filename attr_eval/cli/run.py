"""The cases of `evals/`, from any folder."""

from argparse import Namespace

import pytest

from attr_eval.bundled import bundled


def main(arguments: Namespace) -> int:
    evals = bundled("evals")
    # With its own ini file and root, pytest reads nothing of the current folder's configuration.
    own = ["-c", evals / "attr_eval.ini", "--rootdir", evals, "--confcutdir", evals, evals]
    return pytest.main([*map(str, own), *arguments.pytest_arguments])
