"""Show the vocabulary analysis."""

from argparse import Namespace

from attr_eval.experiments.paper.vocabulary import vocabulary_of
from attr_eval.models.catalog import choose_models
from attr_eval.options import RunOptions
from attr_eval.report.vocabulary import vocabulary_text
from attr_eval.runner.direct import open_session


def main(arguments: Namespace) -> int:
    specs = choose_models([], [arguments.weights] if arguments.weights else [])
    with open_session(RunOptions(vocabulary=arguments.vocabulary or ""), specs) as session:
        record = vocabulary_of(session.harness, (arguments.weights or "cvcl").partition("=")[0])
    print(vocabulary_text(record))
    return 0
