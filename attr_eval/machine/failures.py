"""Turns whatever a model's files or code raise into one short message."""

from collections.abc import Iterator
from contextlib import contextmanager

from attr_eval.anonymity import without_folders
from attr_eval.errors import AttrEvalError, ModelError

WRAP_IT = "Wrap it as a python: model, as examples/color_histogram.py does."
FETCH_AGAIN = "Copy or download it again."
MAX_LETTERS = 300


def summary(error: BaseException) -> str:
    first_line = next(iter(str(error).strip().splitlines()), "")
    text = without_folders(first_line)[:MAX_LETTERS].rstrip(". ")
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


@contextmanager
def explained(what_failed: str, next_step: str) -> Iterator[None]:
    try:
        yield
    except AttrEvalError:
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"{what_failed} ({summary(error)}). {next_step}") from error
