"""The psychometric curves: a panel for each attribute, and under it what its steps look like."""

import io
from base64 import b64decode, b64encode
from dataclasses import dataclass

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from PIL import Image

from attr_eval.experiments.thresholds.metric import Details
from attr_eval.experiments.thresholds.psychometric import share_right
from attr_eval.figures.canvas import FAINT, GRAY, INK, WIDTH, grid_for, shortened
from attr_eval.figures.charts import Chart
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.tasks import Results

# In inches.
TITLE, PANEL_TITLE, PLOT, AXIS, TILE, LEGEND_ROW, LEFT, RIGHT = (
    0.26, 0.26, 1.15, 0.36, 0.37, 0.17, 0.4, 0.08,
)  # fmt: skip
LEGEND_COLUMNS = 4


@dataclass(frozen=True)
class Curve:
    name: str
    color: str
    details: Details
    bounds: tuple[float | None, float | None] | None


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    curves: list[Curve]
    pairs: list[tuple[float, list[str]]]  # A step, and two JPEG files in Base64 that differ by it.


def curves_chart(exhibit: Exhibit, results: Results) -> Chart:
    panels = []
    for title, panel in exhibit.panels.items():
        measured = [(result, result.pooled) for result in panel if result.pooled]
        curves = [
            Curve(result.name, result.color, Details.model_validate(pooled.details), pooled.bounds)
            for result, pooled in measured
        ]
        if curves:
            first = measured[0][1]
            pairs = [
                (
                    step,
                    [
                        b64encode(results.thumbnails[it].read_bytes()).decode()
                        for it in shown.images
                    ],
                )
                for step, shown in zip(curves[0].details.pairs, first.drawn, strict=True)
                if results.thumbnails.keys() >= {*shown.images}
            ]
            panels.append(Panel(title, first.metric.unit, curves, pairs))
    caption = "The share of right answers against the step, with each model's fitted curve."
    return Chart(exhibit.stem, caption, figure_of, panels)


def figure_of(panels: list[Panel]) -> Figure:
    keys = {
        shortened(curve.name): Line2D([], [], color=curve.color, marker="o", markersize=2.5)
        for panel in panels
        for curve in panel.curves
    }
    keys["threshold, 95% interval"] = Line2D([], [], color=INK, marker="D", markersize=3.5)
    rows, columns = grid_for(len(panels))
    strip = 2 * TILE + 0.2 if any(panel.pairs for panel in panels) else 0
    panel_width, panel_height = WIDTH / columns, PANEL_TITLE + PLOT + AXIS + strip
    height = (
        TITLE + rows * panel_height + LEGEND_ROW * (1 + (len(keys) - 1) // LEGEND_COLUMNS) + 0.1
    )

    figure = Figure(figsize=(WIDTH, height))
    heading = "Thresholds: the step at which a model is right three times in four"
    figure.text(RIGHT / WIDTH, 1 - RIGHT / height, heading, size=9.5, weight="bold", va="top")
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        x, y = column * panel_width + LEFT, height - TITLE - row * panel_height - PANEL_TITLE - PLOT
        width = panel_width - LEFT - RIGHT
        axes = figure.add_axes((x / WIDTH, y / height, width / WIDTH, PLOT / height))
        axes.set_ylabel("" if column else "right (%)", size=7, color=GRAY, labelpad=0)
        _plot(axes, panel)
        _strip(axes, panel, width)
    figure.legend(keys.values(), keys, loc="lower center", ncols=LEGEND_COLUMNS, borderaxespad=0.2)
    return figure


def _plot(axes: Axes, panel: Panel) -> None:
    finest = min(curve.details.finest for curve in panel.curves)
    coarsest = max(curve.details.coarsest for curve in panel.curves)
    lowest = min(40, *(right - 3 for it in panel.curves for _, right in it.details.points))
    axes.set(xscale="log", xlim=(finest / 1.15, coarsest * 1.15), ylim=(lowest, 102))
    ticks = [step for step, _ in panel.pairs] or np.geomspace(finest, coarsest, 5).tolist()
    axes.set_xticks(ticks, [_short(tick) for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_yticks([50, 75, 100])
    axes.grid(axis="y", color=FAINT, linewidth=0.6)
    axes.set_title(shortened(panel.title), pad=4)
    axes.set_xlabel(shortened(f"step ({panel.unit})", 34), size=7, color=GRAY, labelpad=1)
    for place, curve in enumerate(panel.curves):
        details, color = curve.details, curve.color
        steps = np.geomspace(details.finest, details.coarsest, 60)
        fitted = 100 * share_right(steps, details.midpoint, details.slope)
        axes.plot(steps, fitted, color=color, linewidth=1.1)
        axes.plot(*zip(*details.points, strict=True), "o", color=color, markersize=2, alpha=0.8)
        if details.reached == "never":
            continue
        # Each model has a level of its own near 75, so that intervals do not hide each other.
        level = 75 + (place - (len(panel.curves) - 1) / 2) * min(1.2, 6 / len(panel.curves))
        if curve.bounds:
            ends = curve.bounds[0] or details.finest, curve.bounds[1] or details.coarsest
            axes.plot(ends, [level, level], color=color, linewidth=1.1, solid_capstyle="butt")
        axes.plot(
            max(details.midpoint, details.finest),
            level,
            "<" if details.reached == "under" else "D",
            color=color,
            markersize=4,
            markeredgecolor=INK,
            markeredgewidth=0.5,
            zorder=4,
        )


def _strip(axes: Axes, panel: Panel, width: float) -> None:
    """Two images, one over the other, for each tick of the axis."""
    for place, (step, files) in enumerate(panel.pairs):
        middle = (place + 0.5) / len(panel.pairs)
        for row, file in enumerate(files, start=1):
            box = middle - TILE / width / 2, -(AXIS + row * TILE) / PLOT, TILE / width, TILE / PLOT
            tile = axes.inset_axes(box)
            tile.imshow(np.asarray(Image.open(io.BytesIO(b64decode(file)))))
            tile.set(xticks=[], yticks=[])
            tile.spines[:].set(visible=True, color=FAINT)
        bottom = -(AXIS + 2 * TILE + 0.01) / PLOT
        where = {"ha": "center", "va": "top", "transform": axes.transAxes}
        axes.text(middle, bottom, _short(step), where, size=6, color=GRAY)


def _short(step: float) -> str:
    return f"{float(f'{step:.3g}'):g}"
