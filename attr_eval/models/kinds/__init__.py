"""One module for each kind of model. The file's name is the kind's, and its KIND does the work.

Finding and fingerprinting a model must import no torch, so these modules import it lazily.
"""

import importlib
import pkgutil

from attr_eval.models.kind import Kind


def kind_named(name: str) -> Kind:
    kind: Kind = importlib.import_module(f"{__name__}.{name}").KIND
    return kind


def offered_kinds() -> dict[str, Kind]:
    """Those that --model takes. The others serve built-in models alone."""
    kinds = {module.name: kind_named(module.name) for module in pkgutil.iter_modules(__path__)}
    return {name: kind for name, kind in kinds.items() if kind.sweep_usage}
