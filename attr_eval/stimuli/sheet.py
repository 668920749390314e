"""Read a table of labels as people and spreadsheets really save one."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import charset_normalizer

from attr_eval.errors import StimulusError
from attr_eval.stimuli.labels import clean_column
from attr_eval.storage.spreadsheet import as_typed

MAX_ROWS = 500_000
MAX_BYTES = 200 * 2**20
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
SAVED_AS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets write.


class Sheet:
    """Iterating gives each row's number, as a spreadsheet shows it, and its cells by column."""

    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        self.problems: list[tuple[int, str]] = []
        self._utf8 = self._read().encode()
        self._separator, self._header_row, self._header = self._find_header(required)
        wanted = dict.fromkeys([*required, *optional])
        self.columns = [column for column in wanted if column in self._header]
        for column in self.columns:
            if self._header.count(column) > 1:
                raise StimulusError(f"{path} has two columns named {column!r}. Rename one.")

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        places = {column: self._header.index(column) for column in self.columns}
        width = _width(self._header)
        for number, cells in itertools.islice(self._rows(self._separator), self._header_row, None):
            filled = _width(cells)
            if filled == 0 or self._is_header(cells):
                continue
            if filled > len(self._header) or len(cells) < width:
                problem = f"has {len(cells)} cells where the header has {len(self._header)}"
                self.problems.append((number, f"{problem}; check its separators and quotes"))
                continue
            if any(map(self._swallows_a_row, cells)):
                self.problems.append((number, "runs on into other rows; look for an open quote"))
                continue
            yield number, {column: as_typed(cells[at].strip()) for column, at in places.items()}

    def _swallows_a_row(self, cell: str) -> bool:
        """A quote that is never closed takes in the rows below it, whichever column it is in."""
        separators = max(_width(self._header) - 1, 1)
        return any(line.count(self._separator) >= separators for line in cell.splitlines()[1:])

    def _is_header(self, cells: list[str]) -> bool:
        """Files that were pasted together repeat it."""
        pairs = zip(cells, self._header, strict=False)
        return all(clean_column(cell) == column for cell, column in pairs)

    def _read(self) -> str:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise StimulusError(f"{self.path} is over {MAX_BYTES >> 20} MiB. Split it.")
            content = self.path.read_bytes()
        except OSError as error:
            raise StimulusError(
                f"Cannot read {self.path}: {error.strerror}. Check the path."
            ) from error
        text = charset_normalizer.from_bytes(content, cp_isolation=SAVED_AS, threshold=9).best()
        if text is None or content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise StimulusError(f"{self.path} is not text. Save it as CSV (UTF-8).")
        if max(content.count(b"\n"), content.count(b"\r")) > MAX_ROWS + 1:
            raise StimulusError(f"{self.path} has over {MAX_ROWS:,} rows. Split it by class.")
        return str(text).lstrip("\ufeff")

    def _rows(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(self._utf8), "utf-8", newline="")
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        try:
            yield from enumerate(reader, start=1)
        except csv.Error as error:
            raise StimulusError(
                f"{self.path}, line {reader.line_num}: {error}. Look above it for an open quote."
            ) from error

    def _find_header(self, required: Sequence[str]) -> tuple[str, int, list[str]]:
        nearest: list[str] = []
        for separator in SEPARATORS:
            for number, cells in itertools.islice(self._rows(separator), MAX_TITLE_ROWS):
                header = [clean_column(cell) for cell in cells]
                if set(required) <= set(header):
                    return separator, number, header
                nearest = max(
                    nearest, header, key=lambda row: (len({*required} & {*row}), len(row))
                )
        missing = " and ".join(repr(column) for column in required if column not in nearest)
        found = ", ".join(nearest)[:200] or "none"
        raise StimulusError(
            f"{self.path} has no column {missing} (its columns: {found}). Name it in the header."
        )


def _width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
