"""Randall Munroe's xkcd color survey, in the CIELAB bins of Heer and Stone (2012)."""

import hashlib
import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from coloraide import Color

from attr_eval.errors import NotMeasurable, OptionError
from attr_eval.stimuli.design import COLORS
from attr_eval.storage.downloads import download

URL = (
    "https://raw.githubusercontent.com/StanfordHCI/c3/"
    "d3576c7615ab0d6b2d81252a362599a9fd900d63/data/xkcd/c3_data.json"
)
SHA256 = "d1ad874fe7f57641ba2ecfd314c677d8bff617103c36723f5a2c5b4894e0af98"
BINS, MIN_ANSWERS = 500, 100


class Bin(NamedTuple):
    hue: float
    lightness: float
    chroma: float
    color: str  # In sRGB, as "#rrggbb".
    shares: list[float]  # Of the people who said one of COLORS, those who said each.


def survey_file(local_copy: str) -> Path:
    """A copy must be the survey itself, since its numbers are reported as people's."""
    if not local_copy:
        try:
            return download(URL, SHA256)
        except NotMeasurable as error:
            raise NotMeasurable(f"{error} Give a copy with --color-survey FILE.") from error
    path = Path(local_copy).expanduser()
    try:
        with path.open("rb") as file:
            is_survey = hashlib.file_digest(file, "sha256").hexdigest() == SHA256
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}. Check --color-survey.") from error
    if not is_survey:
        raise OptionError(f"{path} is not the survey's file. Save {URL} unchanged.")
    return path


def chosen_bins(path: Path) -> list[Bin]:
    """Well-answered bins that a screen can show, evenly spread, in order of hue."""
    survey = json.loads(path.read_bytes())
    lab, terms = np.reshape(survey["color"], (-1, 3)), survey["terms"]
    counts = np.zeros((len(lab), len(terms)))
    counts.flat[survey["T"][::2]] = survey["T"][1::2]
    counts = counts[:, [terms.index(word.replace("gray", "grey")) for word in COLORS]]
    answered = np.flatnonzero(counts.sum(axis=1) >= MIN_ANSWERS)
    srgb = {row: Color("lab-d65", lab[row].tolist()).convert("srgb") for row in answered}
    rows = np.array([row for row, color in srgb.items() if color.in_gamut()])
    # CIELAB is sampled on a grid, so every nth bin of a scan through it is an even sample.
    rows = rows[np.lexsort(lab[rows].T[::-1])]
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, BINS).round().astype(int))]
    return sorted(
        Bin(
            hue=round(math.degrees(math.atan2(b, a)) % 360, 1),
            lightness=lightness,
            chroma=round(math.hypot(a, b), 1),
            color=srgb[row].to_string(hex=True),
            shares=(counts[row] / counts[row].sum()).tolist(),
        )
        for row, (lightness, a, b) in zip(rows, lab[rows].tolist(), strict=True)
    )
