"""Switches off the libraries' usage reports for our calls, and leaves the user's settings alone."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from huggingface_hub import constants

# Older releases of openvino-telemetry know only the second.
OPENVINO_OPT_OUT = {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true"}


@cache
def import_openvino() -> Any:
    """Importing OpenVINO sends an event and writes a client id, unless these variables are set."""
    before = {name: os.environ[name] for name in OPENVINO_OPT_OUT if name in os.environ}
    os.environ.update(OPENVINO_OPT_OUT)
    try:
        return importlib.import_module("openvino")
    finally:
        for name in OPENVINO_OPT_OUT:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def without_hub_telemetry() -> Iterator[None]:
    """The client read its variable when it was imported, which may have been before us."""

    before = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
