"""The built-in experiments. Each is a module here that defines EXPERIMENT, and is found by name."""

import importlib
import pkgutil
from collections.abc import Sequence

from attr_eval.core.case import DEFAULT_EXPERIMENT
from attr_eval.errors import OptionError, unknown
lazy from attr_eval.measuring.experiment import Experiment

NAMES = sorted(
    (module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)),
    key=lambda name: (name != DEFAULT_EXPERIMENT, name),
)


def builtin(name: str) -> Experiment:
    if name not in NAMES:
        raise OptionError(unknown("experiment", name, [*NAMES, "all"]))
    experiment: Experiment = importlib.import_module(
        f".{name.replace('-', '_')}", __name__
    ).EXPERIMENT
    return experiment


def chosen_names(given: Sequence[str], study: bool = False) -> list[str]:
    """Read the values of --experiment. `study` says whether --study is given, which selects it."""
    names = [name.strip().lower().replace("_", "-") for text in given for name in text.split(",")]
    if "study" in names and not study:
        raise OptionError("The experiment study needs --study DIR. `attr-eval study` writes one.")
    names += ["study"] * study
    for name in set(names) - {"all"}:
        builtin(name)
    if "all" in names:
        names += {*NAMES} - {"study"}
    return [name for name in NAMES if name in names] or [DEFAULT_EXPERIMENT]
