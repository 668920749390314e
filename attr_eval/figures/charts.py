"""A figure as plain data and a way to draw it, and a cache that spares most runs the drawing."""

import inspect
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
lazy from matplotlib.figure import Figure

from attr_eval.errors import StorageError
from attr_eval.figures import canvas
from attr_eval.figures.canvas import Pictures
from attr_eval.storage.cache import cache_path
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.digests import digest_of, read_digest
from attr_eval.storage.files import write_atomically

# An alias is not evaluated, as the annotation of a dataclass would be.
type Drawing = Callable[[Any], Figure]


@dataclass(frozen=True)
class Chart:
    stem: str  # The name of its files.
    caption: str
    draw: Drawing  # Its module imports matplotlib lazily, since that takes a second.
    data: object  # All that `draw` is given: dataclasses, records and what JSON can hold.


def pictures_of(chart: Chart) -> Pictures:
    code = [read_digest(Path(inspect.getfile(each))) for each in (chart.draw, canvas)]
    key = [to_jsonable_python(chart.data), chart.draw.__name__, code, version("matplotlib")]
    path = cache_path("figures", f"{digest_of(key)}.json")
    if stored := read_checked(path):
        return Pictures(*map(b64decode, stored))
    with canvas.house_style():
        pictures = canvas.saved(chart.draw(chart.data))
    with suppress(StorageError):  # A read-only cache costs time, and nothing else.
        write_checked(path, [b64encode(content).decode() for content in pictures])
    return pictures


def write_pictures(pictures: Pictures, folder: Path, stem: str) -> None:
    write_atomically(folder / f"{stem}.pdf", pictures.pdf)
    write_atomically(folder / f"{stem}.png", pictures.png)
