"""Measure whether vision models tell color, size and texture apart within an object class."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from attr_eval.api import embed, evaluate, trials
    from attr_eval.core.trials import Trials
    from attr_eval.measuring.experiment import Experiment

__all__ = ["Experiment", "Trials", "__version__", "embed", "evaluate", "trials"]
__version__ = "0.2.0"

_HOMES = {"Experiment": "measuring.experiment", "Trials": "core.trials"}


def __getattr__(name: str) -> object:
    # Not `lazy import`: the PyTorch runtime must also load on GPU machines with an older Python.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"attr_eval.{_HOMES.get(name, 'api')}"), name)
