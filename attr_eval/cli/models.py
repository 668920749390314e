"""List the built-in models."""

from argparse import Namespace

from attr_eval.models.catalog import BUILTIN_MODELS, PAPER_MODELS
from attr_eval.models.model import is_present, reads_text
from attr_eval.report.markup import Table


def main(arguments: Namespace) -> int:
    rows = [
        [
            name if name in PAPER_MODELS else f"{name} *",
            "image, text" if reads_text(spec) else "image",
            "here" if is_present(spec) else "not here",
            spec.source,
            spec.training_data,
        ]
        for name, spec in BUILTIN_MODELS.items()
    ]
    print(*Table(["model", "reads", "weights", "source", "trained on"], rows).as_lines(), sep="\n")
    print("\n* runs only with --model NAME. Weights download on first use, or see --weights.")
    return 0
