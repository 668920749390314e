"""Read a user's table as people and spreadsheets really save one."""

import csv
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

lazy import ftfy
lazy import python_calamine

from attr_eval.errors import StimulusError
from attr_eval.stimuli.labels import clean_column
from attr_eval.storage.spreadsheet import as_typed, to_csv

MAX_ROWS = 500_000
MAX_BYTES = 200 * 2**20
MAX_TITLE_ROWS = 50
SEPARATORS = ",;\t|"
WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # Of .xlsx, and of .xls.


class Sheet:
    """Iterating gives each row's number, as a spreadsheet shows it, and its cells by column.

    Rows that cannot be read are left out and noted in `problems`, which the caller must report.
    `aliases` maps other names for a column to its own, for tables that lack the latter.
    """

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        optional: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self.problems: list[tuple[int, str]] = []
        self._aliases = aliases or {}
        self._utf8, self._separator, self._header_row, self._header = self._find_table(required)
        wanted = dict.fromkeys([*required, *optional])
        self.columns = [column for column in wanted if column in self._header]
        self.other_columns = [name for name in self._header if name and name not in wanted]
        for column in self.columns:
            if self._header.count(column) > 1:
                raise StimulusError(f"{path} has two columns named {column!r}. Rename one.")

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        places = {column: self._header.index(column) for column in self.columns}
        width = _width(self._header)
        rows = self._rows(self._utf8, self._separator)
        _, header = next(itertools.islice(rows, self._header_row - 1, None))
        for number, cells in rows:
            filled = _width(cells)
            if filled == 0 or _repeats(cells, header):
                continue
            if filled > len(self._header) or len(cells) < width:
                problem = f"has {len(cells)} cells where the header has {len(self._header)}"
                self.problems.append((number, f"{problem}; check its separators and quotes"))
            elif any(map(self._swallows_a_row, cells)):
                self.problems.append((number, "runs on into other rows; look for an open quote"))
            else:
                yield number, {name: as_typed(cells[at].strip()) for name, at in places.items()}

    def _swallows_a_row(self, cell: str) -> bool:
        """A quote that is never closed takes in the rows below it, whichever column it is in."""
        return any(
            line.count(self._separator) >= max(_width(self._header) - 1, 1)
            for line in cell.splitlines()[1:]
        )

    def _find_table(self, required: Sequence[str]) -> tuple[bytes, str, int, list[str]]:
        """The text that has the required columns, its separator, and its header's row and names."""
        tables: dict[str, tuple[bytes, str, int, list[str]]] = {}
        nearest: list[str] = []
        for (title, utf8), separator in itertools.product(_read(self.path).items(), SEPARATORS):
            if title in tables:
                continue
            for number, cells in itertools.islice(self._rows(utf8, separator), MAX_TITLE_ROWS):
                header = self._names(cells)
                if set(required) <= set(header):
                    tables[title] = utf8, separator, number, header
                    break
                nearest = max(
                    nearest, header, key=lambda row: (len({*required} & {*row}), len(row))
                )
        if len(tables) > 1:
            raise StimulusError(
                f"{self.path} has such a table on several sheets ({', '.join(tables)}). "
                "Save the one that you mean as a file of its own."
            )
        if tables:
            return tables.popitem()[1]
        missing = " and ".join(repr(column) for column in required if column not in nearest)
        found = ", ".join(nearest)[:200] or "none"
        raise StimulusError(
            f"{self.path} has no column {missing} (its columns: {found}). Name it in the header."
        )

    def _names(self, cells: Sequence[str]) -> list[str]:
        names = [clean_column(cell) for cell in cells]
        for alias, column in self._aliases.items():
            if column not in names:
                names = [column if name == alias else name for name in names]
        return names

    def _rows(self, utf8: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        try:
            yield from enumerate(reader, start=1)
        except csv.Error as error:
            raise StimulusError(
                f"{self.path}, line {reader.line_num}: {error}. Look above it for an open quote."
            ) from error


def _read(path: Path) -> dict[str, bytes]:
    """Each of the file's sheets by its title, as separated values in UTF-8."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise StimulusError(f"{path} is over {MAX_BYTES >> 20} MiB. Split it.")
        content = path.read_bytes()
        if content.startswith(WORKBOOK_STARTS):
            return _read_workbook(path, content)
        text, _ = ftfy.guess_bytes(content)
        _check_length(path, max(text.count("\n"), text.count("\r")))
        return {"": text.lstrip("\ufeff").encode()}
    except OSError as error:
        raise StimulusError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise StimulusError(f"{path} is not text. Save it as CSV (UTF-8).") from error


def _read_workbook(path: Path, content: bytes) -> dict[str, bytes]:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in book.sheet_names]
    except python_calamine.CalamineError as error:
        raise StimulusError(
            f"{path} is no workbook that can be read ({error}). Save it as CSV (UTF-8)."
        ) from error
    texts = {}
    for sheet in sheets:
        _check_length(path, sheet.total_height)
        rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        # A label that is merged over several rows is stored in the first alone.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        texts[sheet.name] = to_csv(rows[0], rows[1:]).encode() if rows else b""
    return texts


def _as_text(cell: object) -> str:
    """A number as a spreadsheet shows it: 3 and 0.3, not 3.0 and 0.30000000000000004."""
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).splitlines())


def _check_length(path: Path, rows: int) -> None:
    if rows > MAX_ROWS + 1:
        raise StimulusError(f"{path} has over {MAX_ROWS:,} rows. Split it.")


def _repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Files that were pasted together repeat the header."""
    pairs = zip(cells, header, strict=False)
    return all(clean_column(cell) == clean_column(name) for cell, name in pairs)


def _width(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that holds anything."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)
