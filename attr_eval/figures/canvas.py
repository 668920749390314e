"""The look that all figures share, and saving one so that the same data gives the same bytes."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

lazy from matplotlib import style
lazy from matplotlib.figure import Figure
lazy from PIL import Image

WIDTH = 7.0  # In inches: both columns of a page.
INK, GRAY, FAINT = "#1c2430", "#667085", "#e4e7ec"
STYLE = {
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,  # A name such as $x$ is text.
    "axes.edgecolor": GRAY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # A fixed place spares measuring every label.
    "xtick.color": GRAY,
    "ytick.color": GRAY,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "pdf.fonttype": 42,  # Many publishers refuse Type 3 fonts, the default.
}


class Pictures(NamedTuple):
    pdf: bytes
    png: bytes
    webp: bytes  # For the page, at a third of the size.


@contextmanager
def house_style() -> Iterator[None]:
    """Starts from matplotlib's defaults, whatever the user's matplotlibrc says."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # Such a letter is drawn as a box; the tables and the page have it right.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def grid_for(panels: int) -> tuple[int, int]:
    """Rows and columns: at most three across, and never one panel alone under three."""
    rows = math.ceil(panels / 3)
    return rows, math.ceil(panels / rows)


def shortened(text: str, most: int = 26) -> str:
    """Cut from the middle, since the names of checkpoints differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def saved(figure: Figure) -> Pictures:
    pdf, png, webp = io.BytesIO(), io.BytesIO(), io.BytesIO()
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    figure.savefig(png, format="png", dpi=220)
    Image.open(png).convert("RGB").save(webp, "WEBP", quality=85, method=2)
    return Pictures(pdf.getvalue(), png.getvalue(), webp.getvalue())
