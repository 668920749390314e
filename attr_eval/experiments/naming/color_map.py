"""The word for each color, on a map of hue against lightness: people's beside each model's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch

from attr_eval.core.measurement import Record
from attr_eval.figures.canvas import INK, WIDTH, shortened
from attr_eval.figures.charts import Chart
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import number
from attr_eval.stimuli.rendering.settings import DEFAULT_COLORS

MUTED_CHROMA = 20  # Under this, hue says little, and the colors would hide among the vivid ones.
ROW, TITLE, AXIS = 2.05, 0.27, 0.4  # In inches.


class Names(Record):
    """A measurement's details. `people` and `model` are places in `words`, one for each color."""

    hue: list[float]
    lightness: list[float]
    chroma: list[float]
    words: list[str]
    people: list[int]
    model: list[int]


@dataclass(frozen=True)
class Panel:
    title: str
    names: Names


def color_map(exhibit: Exhibit) -> Chart:
    panels, ceiling = [], None
    for result in sorted(exhibit.measured, key=lambda result: result.name):
        assert result.pooled
        ceiling = result.pooled.parts["ceiling"].value
        title = f"{shortened(result.name)} on {result.task.images}: {number(result.pooled.value)}%"
        panels.append(Panel(title, Names.model_validate(result.pooled.details)))
    people = panels[0].names.model_copy(update={"model": panels[0].names.people})
    caption = (
        "Each dot is a color, painted as the word that it got. A ring marks a word other than "
        f"people's commonest. Colors with a chroma under {MUTED_CHROMA} stand apart, at the left."
    )
    first = Panel(f"People's commonest word: {number(ceiling)}%", people)
    return Chart(f"{exhibit.stem}-map", caption, figure_of, [first, *panels])


def figure_of(panels: Sequence[Panel]) -> Figure:
    """People have the top row, and each model's patches and objects share one below."""
    rows = 1 + math.ceil((len(panels) - 1) / 2)
    height = rows * ROW
    figure = Figure(figsize=(WIDTH, height))

    def axes_at(place: int, left: float, width: float) -> Axes:
        row, column = divmod(place, 2)
        x, y = column / 2 + left / WIDTH, 1 - ((row + 1) * ROW - AXIS) / height
        return figure.add_axes((x, y, width / WIDTH, (ROW - AXIS - TITLE) / height))

    for place, panel in zip([0, *range(2, len(panels) + 1)], panels, strict=True):
        _draw(axes_at(place, 0.45, 0.35), axes_at(place, 0.88, 2.54), panel)
    key = axes_at(1, 0.45, 3)
    key.set_axis_off()
    swatches = [Patch(color=DEFAULT_COLORS[word], label=word) for word in panels[0].names.words]
    ring = key.scatter(
        [], [], 16, "white", edgecolors=INK, linewidths=0.7, label="not people's commonest"
    )
    key.legend(handles=[*swatches, ring], loc="center", ncols=2, title="The word chosen")
    return figure


def _draw(muted: Axes, vivid: Axes, panel: Panel) -> None:
    names = panel.names
    hue, lightness, chroma = map(np.array, (names.hue, names.lightness, names.chroma))
    paints = np.array([DEFAULT_COLORS[word] for word in names.words])[names.model]
    differs, is_muted = np.not_equal(names.model, names.people), chroma < MUTED_CHROMA
    for axes, across, shown in ((muted, chroma, is_muted), (vivid, hue, ~is_muted)):
        for chosen, edge in ((shown & ~differs, 0), (shown & differs, 0.7)):
            where = across[chosen], lightness[chosen]
            axes.scatter(*where, 13, paints[chosen], edgecolors=INK, linewidths=edge, clip_on=False)
        axes.set_ylim(-4, 104)
    muted.set(xlim=(-3, MUTED_CHROMA), xticks=[0, 15], yticks=[0, 50, 100])
    muted.set(xlabel="chroma", ylabel="lightness (L*)")
    muted.set_title(panel.title)
    vivid.set(xlim=(-6, 366), xticks=range(0, 361, 90), yticks=[], xlabel="hue (°)")
    vivid.spines["left"].set_visible(False)
