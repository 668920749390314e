"""The trials behind a run's numbers, as one table."""

from collections.abc import Iterable
from pathlib import Path

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from attr_eval.core.case import Case
from attr_eval.core.rows import CaseResult, Row
from attr_eval.measuring.harness import Harness
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import atomically
lazy from attr_eval.core.trial_table import trial_table

TRIALS_FILE = "trials.parquet"


def measured_cases(rows: Iterable[Row]) -> list[Case]:
    return [row.case for row in rows if isinstance(row, CaseResult) and row.measurement]


def table_of(case: Case, harness: Harness) -> pa.Table:
    return trial_table(case, *harness.scored_trials(case))


def write_part(case: Case, harness: Harness, folder: Path) -> None:
    with atomically(folder / digest_of(vars(case))) as partial:
        pq.write_table(table_of(case, harness), partial)


def join_parts(cases: Iterable[Case], folder: Path, file: Path) -> None:
    """One case at a time, so that memory stays flat. A column that a case lacks is left empty."""
    parts = [path for case in cases if (path := folder / digest_of(vars(case))).exists()]
    if parts:
        schema = pa.unify_schemas([pq.read_schema(part) for part in parts])
        with atomically(file) as partial, pq.ParquetWriter(partial, schema) as writer:
            for part in parts:
                writer.write_table(pq.read_table(part, schema=schema))
