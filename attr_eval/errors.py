"""Errors meant for the user. Each message names the cause and the next step."""

import difflib
from collections.abc import Iterable, Sequence

MAX_PROBLEMS_SHOWN = 20


class AttrEvalError(Exception):
    """A problem that the user can fix, shown without a traceback."""


class OptionError(AttrEvalError):
    """An option or a settings file holds something that cannot be used."""


class StimulusError(AttrEvalError):
    """Images or their labels cannot be read."""


class ModelError(AttrEvalError):
    """A model that the user supplied does not load or run."""


class NotMeasurable(AttrEvalError):
    """Something that a case needs is not here. The case is skipped, and never counts as passed."""


class InvalidMeasurement(AttrEvalError):
    """A number could be computed, but would mean nothing."""


class RunFileError(AttrEvalError):
    """A stored run cannot be read, joined or compared."""


class StorageError(AttrEvalError):
    """A file cannot be written or downloaded."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the message for a name that is not among the known ones."""
    choices = sorted(known)
    if close := difflib.get_close_matches(name, choices, n=1):
        return f"Unknown {what} {name!r}. Did you mean {close[0]!r}?"
    return f"Unknown {what} {name!r}. Choose from: {', '.join(choices[:100])}."


def listed(problems: Sequence[str]) -> str:
    """Indent one problem to a line, and count those past the first few."""
    lines = [f"  {problem}" for problem in problems[:MAX_PROBLEMS_SHOWN]]
    if len(problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"  and {len(problems) - MAX_PROBLEMS_SHOWN:,} more")
    return "\n".join(lines)


def first_few(names: Iterable[str], most: int = 12) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest
