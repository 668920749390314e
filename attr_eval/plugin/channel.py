"""The one way from a process that runs tests to the controller: lines of JSON in a file of its own.

pytest's reports cannot serve, since they leave a worker only when a test ends.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from attr_eval.core.measurement import Record
from attr_eval.runner.builder import Plan, Report
from attr_eval.storage.files import writing

PROGRESS_SECONDS = 0.25


class Message(Record):
    plan: Plan | None = None
    hint: str = ""  # What could have been selected, if nothing was.
    refusal: str = ""  # Why nothing can be run.
    report: tuple[str, Report] | None = None  # With its test's node id.
    progress: tuple[str, int, int] | None = None


class Sender:
    def __init__(self, folder: Path) -> None:
        self._file = folder / f"{os.getpid()}.jsonl"
        self._progress_sent_at = 0.0

    def send(self, message: Message) -> None:
        with writing(self._file), self._file.open("ab") as file:
            file.write(message.model_dump_json().encode() + b"\n")

    def progress(self, label: str, done: int, total: int) -> None:
        if done in {0, total} or time.monotonic() - self._progress_sent_at > PROGRESS_SECONDS:
            self._progress_sent_at = time.monotonic()
            self.send(Message(progress=(label, done, total)))


class Receiver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Path, int] = {}

    def new_messages(self) -> Iterator[Message]:
        for path in self._folder.glob("*.jsonl"):
            with path.open("rb") as file:
                file.seek(self._read.get(path, 0))
                # A line without its end is still being written, or its writer was killed.
                lines = [line for line in file.read().splitlines(True) if line.endswith(b"\n")]
            self._read[path] = self._read.get(path, 0) + sum(map(len, lines))
            yield from map(Message.model_validate_json, lines)
