"""run.json and results.csv."""

import itertools
import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from attr_eval.core.measurement import KNOWN_CLASSES, PROMPT_SPREAD
from attr_eval.core.run import FORMAT, Run
from attr_eval.errors import RunFileError
from attr_eval.results.migrations import migrate
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import write_atomically, writing
from attr_eval.storage.settings import problems
from attr_eval.storage.spreadsheet import Cell, to_csv

RUN_FILE, RESULTS_FILE, THUMBNAILS = "run.json", "results.csv", "thumbnails"
MAX_BYTES = 500 * 2**20
# Those of a measurement's parts that have a column.
PARTS = ("seeing", "weighing", PROMPT_SPREAD, KNOWN_CLASSES)
COLUMNS = (
    "model", "attribute", "mode", "protocol", "seed", "images", "adjective",
    "accuracy", "chance", "trials", "outcome", "verdict", "ci_low", "ci_high", "classes",
    "paper", "range_low", "range_high", "regression", "custom_weights", "unknown_words", "reason",
    "experiment", "layer", "metric", "value", *PARTS,
)  # fmt: skip


def result_rows(run: Run) -> list[list[Cell]]:
    changes = {change.task: change for change in run.comparison.changes} if run.comparison else {}
    rows = []
    for result in run.cases:
        case, measured, expected = result.case, result.measurement, result.expected
        cells: dict[str, Cell] = vars(case) | {
            "outcome": result.outcome,
            "verdict": result.verdict,
            "reason": result.reason,
        }
        if measured:
            cells |= {
                "accuracy": measured.accuracy,
                "metric": measured.metric.name,
                "value": measured.value,
                "chance": measured.chance,
                "trials": measured.trials,
                "classes": len(measured.per_class),
                "unknown_words": " ".join(measured.unknown_words),
            }
            cells |= {name: part.value for name, part in measured.parts.items() if name in PARTS}
            if bounds := measured.interval:
                cells["ci_low"], cells["ci_high"] = (end and round(end, 4) for end in bounds)
        if expected:
            cells |= {"paper": expected.paper, "range_low": expected.low}
            cells["range_high"] = expected.high
        if case.task in changes:
            cells["regression"] = changes[case.task].status
        if case.model in run.models:
            cells["custom_weights"] = run.models[case.model].custom_weights
        rows.append([cells.get(column) for column in COLUMNS])
    return rows


def claim_folder(out: str = "") -> Path:
    """Make a folder that no other run has, by default a new one under reports/."""
    now = datetime.now().strftime("%Y%m%d-%H%M%S")
    folder = wanted = Path(out).expanduser() if out else Path("reports", now)
    # Another run may have taken the name meanwhile. Whoever makes the subfolder has the folder.
    for number in itertools.count(2):
        with writing(folder / THUMBNAILS), suppress(FileExistsError):
            (folder / THUMBNAILS).mkdir()
            break
        folder = wanted.resolve().with_name(f"{wanted.resolve().name}-{number}")
    return folder


def write_run(run: Run, folder: Path) -> None:
    write_atomically(folder / RESULTS_FILE, to_csv(COLUMNS, result_rows(run)))
    content = run.model_dump(mode="json")
    content["checksum"] = _checksum(content)
    write_atomically(folder / RUN_FILE, _one_row_a_line(content))


def _checksum(content: dict[str, object]) -> str:
    """Of the values, not their spelling: a formatter may write 100.0 as 100."""
    return digest_of(json.loads(json.dumps(content), parse_int=float))


def _one_row_a_line(content: dict[str, object]) -> str:
    """Small enough to commit as a baseline, and a diff shows which cases changed."""
    entries = []
    for key, value in content.items():
        if isinstance(value, list) and value:
            text = "[\n" + ",\n".join(json.dumps(row, separators=(",", ":")) for row in value) + "]"
        else:
            text = json.dumps(value)
        entries.append(f"{json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(entries) + "\n}\n"


def run_file(path: Path) -> Path:
    """A run may be named by its folder or by its run.json."""
    return path / RUN_FILE if path.is_dir() else path


def read_run(path: Path) -> Run:
    file = run_file(path)
    damaged = f"{file} is damaged or is not a run.json"
    restore = "Restore it, or make the run again."
    try:
        if file.stat().st_size > MAX_BYTES:
            raise RunFileError(f"{damaged}: it is over {MAX_BYTES >> 20} MiB. {restore}")
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise RunFileError(
            f"Cannot read {file}: {error.strerror}. Name a run's folder, or its run.json."
        ) from error
    except (ValueError, RecursionError) as error:
        raise RunFileError(f"{damaged}: {error}. {restore}") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise RunFileError(f"{damaged}: it states no format. {restore}")
    if content["format"] > FORMAT:
        raise RunFileError(
            f"{file} has format {content['format']}, newer than this release's {FORMAT}. "
            "Upgrade attr_eval."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise RunFileError(f"{damaged}: it was changed after it was written. {restore}")
    try:
        migrate(content)
        return Run.model_validate(content)
    except ValidationError as error:
        raise RunFileError(f"{damaged}: {problems(error)[0]}. {restore}") from error
