"""Read a TOML file into a checked record."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from attr_eval.errors import OptionError, listed

MAX_BYTES = 2**20


class Strict(BaseModel):
    """A record in which a misspelled key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def read_toml[Record: BaseModel](path: Path, record: type[Record]) -> Record:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OptionError(f"{path} is over 1 MiB, too large for settings. Check the path.")
        return record.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise OptionError(f"{path} is not TOML in UTF-8: {error}. Fix it there.") from error
    except ValidationError as error:
        raise OptionError(f"Fix these entries of {path}:\n{listed(problems(error))}") from error


def problems(error: ValidationError) -> list[str]:
    """One line for each entry that failed its check."""
    lines = []
    for problem in error.errors():
        where = ".".join(str(step) for step in problem["loc"])
        what = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            what = "there is no such key; check its spelling"
        lines.append(f"{where}: {what}" if where else what)
    return lines
