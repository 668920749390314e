"""One spelling for each label, however it was typed."""

import re
import sys
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

INVISIBLE = re.compile("[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
NO_VALUE = {"n/a", "na", "nan", "null"}  # As R and pandas write it.
FORMULA_ERRORS = {"#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
NUMBER = re.compile(r"[-+]?(\d{1,20}|\d{0,20}[.,]\d{1,20})(e[-+]\d\d?)?", re.ASCII)
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # The comma may mark thousands.
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


@lru_cache(maxsize=4096)
def clean_label(text: str, column: str) -> str:
    words = unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).lower().split()
    label = " ".join(words).removesuffix(".").replace("−", "-")
    if column and label in FORMULA_ERRORS:
        return ""
    if column in {"class", ""}:
        return sys.intern(label)
    if column == "color":
        label = re.sub(r"\bgrey\b", "gray", label).replace("colour", "color")
    return "" if label in NO_VALUE else sys.intern(_plain_number(label) or label)


def _plain_number(label: str) -> str:
    """The spelling that `float` reads, or "". Spreadsheets turn 01 into 1.0, and 0.5 into 0,5."""
    if not NUMBER.fullmatch(label) and (grouped := THOUSANDS.fullmatch(label)):
        label = label.replace(grouped[1], "")
    if not NUMBER.fullmatch(label) or AMBIGUOUS_NUMBER.fullmatch(label):
        return ""
    return f"{Decimal(label.replace(',', '.')).normalize() + 0:f}"


def clean_column(text: str) -> str:
    column = clean_label(text, "")
    return "color" if column == "colour" else column


def file_name(labels: Mapping[str, str]) -> str:
    """Where an image with these labels goes in a folder that attr_eval writes."""
    columns = ("class", "color", "size", "texture", "variant")
    stem = "_".join(path_safe(labels[column]) for column in columns)
    return f"{path_safe(labels['class'])}/{stem}.png"


@lru_cache(maxsize=4096)
def path_safe(label: str) -> str:
    """A name that any file system accepts, and that no other label shares."""
    return re.sub(r"[^\w -]|_", lambda match: f"%{ord(match[0]):02X}", label)
