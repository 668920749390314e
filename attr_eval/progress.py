"""How slow work says where it stands."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import TextIO

Progress = Callable[[str, int, int], None]
"""Called with a label, the count done, and the total."""

LOG_SECONDS = 30  # A log keeps every redraw, so it gets few.
BAR_WIDTH = 16
ERASE_BELOW = "\x1b[J"
# Make room under the cursor's line, write there, and come back, so that pytest's dots go on.
ON_THE_NEXT_LINE = "\x1bD\x1b[A\x1b7\x1b[B\r{}\x1b[K\x1b8"


def silent(label: str, done: int, total: int) -> None:
    """Show nothing."""


@dataclass
class Step:
    done: int
    total: int
    # The time and the count at its first advance. What went before includes loading a model.
    start: tuple[float, int] | None = None

    def seconds_left(self, repeats: int) -> float | None:
        if self.start is None or self.done <= self.start[1]:
            return None
        each = (time.monotonic() - self.start[0]) / (self.done - self.start[1])
        return each * (self.total - self.done + repeats * self.total)


class Bars:
    """Shows one bar, with one estimate of the time left, however many steps are under way.

    `repeats` says how many more steps like that of a label are still to come.
    """

    def __init__(self, stream: TextIO, repeats: Callable[[str], int] = lambda label: 0) -> None:
        self._stream = stream
        self._repeats = repeats
        self._steps: dict[str, Step] = {}
        self._drawn = False
        self._logged = dict[tuple[str, bool], float]()

    def __call__(self, label: str, done: int, total: int) -> None:
        step = self._steps.setdefault(label, Step(done, total))
        if done > step.done and not step.start:
            step.start = time.monotonic(), done
        step.done, step.total = done, total
        if done >= total:
            del self._steps[label]
        if not self._steps:
            self.erase()
            return
        label, step = next(iter(self._steps.items()))
        repeats = self._repeats(label)
        left = step.seconds_left(repeats)
        filled = "#" * (BAR_WIDTH * step.done // step.total)
        line = f"{label}: {step.done}/{step.total} |{filled:{BAR_WIDTH}}|"
        if left is not None:
            line += f" about {timedelta(seconds=round(left))} left"
            line += f", with {repeats} more to embed" if repeats else ""
        if self._stream.isatty():
            self._write(ON_THE_NEXT_LINE.format(line[: shutil.get_terminal_size().columns - 1]))
            self._drawn = True
        elif time.monotonic() >= self._logged.get(key := (label, left is None), -inf) + LOG_SECONDS:
            self._write(f"\n{line}\n")
            self._logged[key] = time.monotonic()

    def erase(self) -> None:
        """Make way for other output. The next progress draws the bar again."""
        if self._drawn:
            self._drawn = False
            self._write(ERASE_BELOW)

    def close(self) -> None:
        self._steps.clear()
        self.erase()

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
