"""Compare two stored runs. Exits 1 if the newer one is worse."""

from argparse import Namespace
from pathlib import Path

from attr_eval.options import BaselineOptions, options_from
from attr_eval.regression.baseline import Baseline
from attr_eval.regression.comparison import compare_runs
from attr_eval.report.comparison import comparison_markdown, comparison_text
from attr_eval.results.files import read_run
lazy from attr_eval.cli.report import rewrite


def main(arguments: Namespace) -> int:
    baseline = Baseline.read(Path(arguments.old), options_from(arguments, BaselineOptions))
    run = read_run(Path(arguments.new))
    baseline.require_models({row.case.model for row in run.cases})
    baseline.require_shared(row.case.task for row in run.cases)
    comparison = compare_runs(baseline, run)
    custom = {name for name, model in run.models.items() if model.custom_weights}
    print((comparison_markdown if arguments.markdown else comparison_text)(comparison, custom))
    if arguments.out:
        rewrite(run.model_copy(update={"comparison": comparison}), [arguments.new], arguments.out)
    return int(comparison.fails)
