"""The cases of `evals/`, from any folder."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

lazy import pytest

from attr_eval.bundled import bundled
from attr_eval.options import BaselineOptions, RunOptions, flags

EXAMPLES = """\
examples:
  attr-eval run --classes quick -k clip             the paper's tests of CLIP, on six classes
  attr-eval run --experiment all -k siglip          every experiment
  attr-eval run --model mine=timm:resnet18.a1_in1k --model pixels -k "mine or pixels"
  attr-eval run -k clip --baseline reports/before   fail if anything got worse

Every other option of pytest works too: `pytest --help` lists them."""


def main(arguments: Namespace) -> int:
    if {"-h", "--help"} & {*arguments.pytest_arguments}:
        print(_help(), end="")
        return 0
    evals = bundled("evals")
    # With its own ini file and root, pytest reads nothing of the current folder's configuration.
    own = ["-c", evals / "attr_eval.ini", "--rootdir", evals, "--confcutdir", evals, evals]
    return pytest.main([*map(str, own), *arguments.pytest_arguments])


def _help() -> str:
    parser = ArgumentParser(
        "attr-eval run",
        usage="%(prog)s [options]",
        description="Run the benchmark, print a summary, and write a report under reports/.",
        epilog=EXAMPLES,
        formatter_class=lambda prog: RawDescriptionHelpFormatter(prog, 2, 32, 100),
        add_help=False,
    )
    measure = parser.add_argument_group("what to measure")
    measure.add_argument("-k", metavar="WORDS", help='only cases that match, as "clip and color"')
    measure.add_argument("-m", metavar="MARK", help="only figure3 to figure6, table1, claim, audit")
    measure.add_argument("-n", metavar="COUNT", help="run in this many processes")
    compare = parser.add_argument_group("against a baseline")
    write = parser.add_argument_group("what to write")
    groups = {flag.field: compare for flag in flags(BaselineOptions)} | {"baseline": compare}
    groups |= dict.fromkeys(["out", "trials", "embed_images"], write)
    for flag in sorted(flags(RunOptions), key=lambda it: it.field not in {"models", "baseline"}):
        groups.get(flag.field, measure).add_argument(f"--{flag.name}", **flag.arguments)
    return parser.format_help()
