"""The default figure: a panel for each test, and in it a bar for each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.lines import Line2D
lazy from matplotlib.textpath import text_to_path

from attr_eval.core.measurement import ACCURACY, Quantity
from attr_eval.figures.canvas import (
    FAINT,
    GRAY,
    INK,
    WIDTH,
    grid_for,
    shortened,
)
from attr_eval.figures.charts import Chart
from attr_eval.results.exhibits import Exhibit
from attr_eval.results.names import BASELINE_COLORS, metric_title, model_name, number
from attr_eval.results.tasks import TaskResult

# In inches. Fixed sizes keep bars equally thick in every figure, and need no slow layout engine.
ROW, TITLE, PANEL_TITLE, AXIS, LEGEND, NUMBERS, EDGE = 0.23, 0.28, 0.26, 0.36, 0.24, 0.52, 0.08

MARKS: dict[str, dict[str, Any]] = {
    "sd over seeds": {"color": INK, "linewidth": 2.6, "solid_capstyle": "butt"},
    "95% interval": {"color": INK, "linewidth": 0.7, "marker": "|", "markersize": 4},
    "true chance": {"color": INK, "linewidth": 0.8, "linestyle": (0, (2, 2))},
    "the paper's value": {
        "linestyle": "none",
        "marker": "v",
        "markersize": 5,
        "markerfacecolor": "white",
        "markeredgecolor": INK,
        "markeredgewidth": 0.8,
    },
    "pixels": {"color": GRAY, "linewidth": 0.9, "marker": "s", "markersize": 2.5},
    "untrained": {
        "color": GRAY,
        "linewidth": 0.9,
        "marker": "o",
        "markersize": 3,
        "markerfacecolor": "white",
    },
}
SD, INTERVAL, CHANCE, PAPER, *_ = MARKS
GAP = float("nan")  # Breaks a line, so that one artist draws a mark for every bar.


@dataclass(frozen=True, kw_only=True)
class Bar:
    row: int
    color: str
    value: float | None
    sd: float | None
    interval: tuple[float | None, float | None] | None
    chance: float | None
    paper: float | None
    absence: str  # Why there is no value, if there is none.


@dataclass(frozen=True)
class Panel:
    title: str
    metric: Quantity
    bars: list[Bar]
    references: dict[str, float]  # The baseline models, which are drawn as lines.

    @property
    def limits(self) -> tuple[float, float]:
        if self.metric.unit == "%":
            return 0, 100
        ends = [
            end or 0 for bar in self.bars for end in (bar.value, bar.chance, *(bar.interval or ()))
        ]
        ends += self.references.values()
        return 1.05 * min(0, *ends), 1.05 * max(0, *ends) or 1


@dataclass(frozen=True)
class Bars:
    title: str
    rows: list[tuple[str, bool]]  # A model's name, and whether it ran on custom weights.
    panels: list[Panel]


def bar_chart(exhibit: Exhibit) -> Chart:
    """The baseline models are lines, unless they are all there is."""
    alone = all(each.task.model in BASELINE_COLORS for each in exhibit.measured)
    lines = () if alone else BASELINE_COLORS
    rows = {
        each.task.model: each.custom_weights
        for each in exhibit.results
        if each.task.model not in lines and (each.pooled or each.paper is not None)
    }
    panels = [
        Panel(
            title,
            next((each.metric for each in panel if each.pooled), exhibit.metric or ACCURACY),
            [_bar(it, list(rows).index(it.task.model)) for it in panel if it.task.model in rows],
            {
                it.task.model: it.pooled.value
                for it in panel
                if it.task.model in lines and it.pooled and it.pooled.value is not None
            },
        )
        for title, panel in exhibit.panels.items()
    ]
    names = [(model_name(model), custom) for model, custom in rows.items()]
    caption = f"{exhibit.title}: a bar for each model."
    return Chart(exhibit.stem, caption, figure_of, Bars(exhibit.title, names, panels))


def _bar(result: TaskResult, row: int) -> Bar:
    pooled = result.pooled
    return Bar(
        row=row,
        color=result.color,
        value=pooled.value if pooled else None,
        sd=pooled.sd if pooled else None,
        interval=result.interval,
        chance=result.chance,
        paper=result.paper,
        absence="no value" if pooled else result.verdict,
    )


def figure_of(chart: Bars) -> Figure:
    names = [shortened(name) + ("\n(custom weights)" * custom) for name, custom in chart.rows]
    rows, columns = grid_for(len(chart.panels))
    bars_height = ROW * len(names) * (1.25 if any(custom for _, custom in chart.rows) else 1)
    panel_height = PANEL_TITLE + bars_height + AXIS
    height = TITLE + rows * panel_height + LEGEND
    left = 2 * EDGE + max(_inches(line) for name in names for line in name.splitlines())
    panel_width = (WIDTH - left + EDGE) / columns

    figure = Figure(figsize=(WIDTH, height))
    figure.text(EDGE / WIDTH, 1 - EDGE / height, chart.title, size=9.5, weight="bold", va="top")
    marks: dict[str, Line2D] = {}
    for place, panel in enumerate(chart.panels):
        row, column = divmod(place, columns)
        x, y = left + column * panel_width, height - TITLE - (row + 1) * panel_height + AXIS
        axes = figure.add_axes(
            (x / WIDTH, y / height, (panel_width - NUMBERS) / WIDTH, bars_height / height)
        )
        _frame(axes, panel, names, named=column == 0)
        marks |= _panel(axes, panel)
    used = [name for name in MARKS if name in marks]
    keys = [marks[name] for name in used]
    figure.legend(
        keys,
        used,
        loc="lower center",
        ncols=6,
        borderaxespad=0.2,
        columnspacing=1.2,
        handlelength=1.6,
    )
    return figure


def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0] / 72


def _frame(axes: Axes, panel: Panel, names: Sequence[str], named: bool) -> None:
    axes.set(xlim=panel.limits, ylim=(len(names) - 0.45, -0.6), yticks=[])
    axes.set_title(shortened(panel.title, 20), pad=4)
    axes.set_xlabel(shortened(metric_title(panel.metric), 36), size=7, color=GRAY, labelpad=1.5)
    if panel.metric.unit == "%":
        axes.set_xticks([0, 50, 100])
        axes.vlines([25, 50, 75, 100], -1, len(names), color=FAINT, linewidth=0.5, zorder=0)
    for row, name in enumerate(names if named else []):
        axes.annotate(
            name, (panel.limits[0], row), (-5, 0), textcoords="offset points",
            ha="right", va="center",
        )  # fmt: skip


def _panel(axes: Axes, panel: Panel) -> dict[str, Line2D]:
    """Returns the marks that it used, for the legend."""
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in MARKS}
    low, high = panel.limits
    for name, value in panel.references.items():
        points[name] = [(value, end) for end in axes.get_ylim()]
    for bar in panel.bars:
        if bar.paper is not None:
            # Above a bar, it hides none of the error bars.
            points[PAPER].append((bar.paper, bar.row - (0 if bar.value is None else 0.33)))
        if bar.value is None:
            _absence(axes, bar)
            continue
        axes.barh(bar.row, bar.value, height=0.62, color=bar.color, linewidth=0)
        # In a column of its own: at the end of an error bar it would read as that end's value.
        axes.annotate(
            number(bar.value, panel.metric), (high, bar.row), (4, -0.5),
            textcoords="offset points", va="center", size=7,
        )  # fmt: skip
        if bar.chance is not None:
            points[CHANCE] += [(bar.chance, bar.row + end) for end in (-0.5, 0.5, GAP)]
        if bar.sd is not None:
            ends = max(bar.value - bar.sd, low), min(bar.value + bar.sd, high)
            points[SD] += [(end, bar.row) for end in (*ends, GAP)]
        if bar.interval:
            start, stop = bar.interval
            ends = low if start is None else start, high if stop is None else stop
            points[INTERVAL] += [(end, bar.row) for end in (*ends, GAP)]
    return {
        name: axes.plot(*zip(*where, strict=True), clip_on=False, zorder=4, **MARKS[name])[0]
        for name, where in points.items()
        if where
    }


def _absence(axes: Axes, bar: Bar) -> None:
    """Say why there is no bar, clear of the paper's mark."""
    on_left = bar.paper is None or bar.paper > 55
    axes.text(
        0.02 if on_left else 1, bar.row, bar.absence, ha="left" if on_left else "right",
        va="center", size=6, color=GRAY, zorder=5, transform=axes.get_yaxis_transform(),
        bbox={"facecolor": "white", "linewidth": 0, "pad": 0.6},
    )  # fmt: skip
