"""Bring the content of an older run.json up to the current format, one format at a time."""

from collections.abc import Callable
from typing import Any


def _from_format_1(run: dict[str, Any]) -> None:
    """It had one experiment and one metric, and a rendered class's variants were modelled ones."""
    for case in run.get("cases", []):
        if measurement := case.get("measurement"):
            measurement["value"] = measurement["accuracy"]
    for images in run.get("images", {}).values():
        if images["origin"] in {"builtin", "rendered"}:
            images["settings"]["variants"] = "modelled"


MIGRATIONS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_format_1}


def migrate(run: dict[str, Any]) -> None:
    while run["format"] in MIGRATIONS:
        MIGRATIONS[run["format"]](run)
        run["format"] += 1
