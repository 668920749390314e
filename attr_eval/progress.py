"""How slow work says where it stands."""

from collections.abc import Callable
from typing import Any, TextIO

lazy from tqdm import tqdm

Progress = Callable[[str, int, int], None]
"""Called with a label, the count done, and the total."""


def silent(label: str, done: int, total: int) -> None:
    """Show nothing."""


class Bars:
    """Draws a bar with the time left for each label."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._bars: dict[str, tqdm[Any]] = {}

    def __call__(self, label: str, done: int, total: int) -> None:
        if label not in self._bars:
            if done >= total:
                return
            self._bars[label] = self._open(label, done, total)
        self._bars[label].update(done - self._bars[label].n)
        if done >= total:
            self._bars.pop(label).close()

    def close(self) -> None:
        """End the bars of work that was cut short."""
        while self._bars:
            self._bars.popitem()[1].close()

    def _open(self, label: str, done: int, total: int) -> tqdm[Any]:

        watched = self._stream.isatty()
        self._stream.write("\n")
        return tqdm(
            desc=label,
            initial=done,
            total=total,
            file=self._stream,
            # A log keeps every redraw, so it gets few.
            mininterval=0.2 if watched else 30,
            maxinterval=60,
            bar_format="{desc}: {n}/{total} |{bar:24}| {remaining} left",
        )
