"""Every metric against the training step: when does a model learn each attribute?"""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from attr_eval.core.case import DEFAULT_EXPERIMENT, Task
from attr_eval.core.measurement import Measurement, Quantity
from attr_eval.figures.canvas import FAINT, GRAY, WIDTH, grid_for, house_style, saved, shortened
from attr_eval.figures.charts import write_pictures
from attr_eval.figures.curves import CHANCE_LINE, Point, curve_keys, draw_curve
from attr_eval.results.names import ADDED_COLORS, MODE_NAMES, in_order, metric_title
from attr_eval.stimuli.design import ATTRIBUTES

type Points = Sequence[tuple[float, Mapping[Task, Measurement]]]
type Curves = dict[str, list[Point]]  # By the name that the legend or the model gives each.
type Style = tuple[str, str]  # A color and a marker.

STYLES: dict[str, Style] = {
    "by prototype, released": ("#0072b2", "o"),
    "by prototype, described": ("#56b4e9", "s"),
    "by text, released": ("#d55e00", "^"),
    "by text, described": ("#e69f00", "D"),
    "probe": ("#009e73", "v"),
    "seeing": ("#cc79a7", "o"),
    "weighing": ("#1c2430", "s"),
}
DEPTH = colormaps["viridis_r"]


class Panel(NamedTuple):
    title: str
    metric: Quantity
    by_layer: bool = False


def write_sweep_figure(points: Points, step_label: str, folder: Path) -> None:
    with house_style():
        write_pictures(saved(sweep_figure(points, step_label)), folder, "sweep")


def sweep_figure(points: Points, step_label: str) -> Figure:
    panels: dict[Panel, Curves] = defaultdict(lambda: defaultdict(list))
    for step, results in sorted(points, key=lambda point: point[0]):
        for task, whole in results.items():
            for panel, line, measured in _places(task, whole):
                panels[panel][line].append(Point.of(step, measured))

    lines = in_order((it for panel in panels if not panel.by_layer for it in panels[panel]), STYLES)
    further = zip(cycle(ADDED_COLORS), cycle("o^sDv"))
    styles = {line: STYLES.get(line) or next(further) for line in lines}
    rows, columns = grid_for(len(panels) or 1)
    figure = Figure(figsize=(WIDTH, 0.7 + 1.8 * rows), layout="constrained")
    for place, panel in enumerate(_in_order(list(panels)), start=1):
        axes = figure.add_subplot(rows, columns, place, sharex=next(iter(figure.axes), None))
        _frame(axes, panel, step_label)
        if panel.by_layer:
            _draw_layers(axes, panels[panel])
        else:
            _draw_lines(axes, panels[panel], styles)
    if not panels:
        figure.suptitle("nothing was measured")

    keyed = dict(styles)
    if any(panel.by_layer for panel in panels):
        keyed |= {"first layer": (_depth_color(0), ""), "output layer": (_depth_color(1), "")}
    keys = {
        shortened(line, 40): Line2D([], [], color=color, marker=marker, markersize=3)
        for line, (color, marker) in keyed.items()
    } | curve_keys()
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def _places(task: Task, whole: Measurement) -> Iterator[tuple[Panel, str, Measurement]]:
    """The panel and the line of a measurement, and of each of its parts."""
    metric = whole.metric.model_copy(update={"joint": False})  # The probe shares the paper's panel.
    mode = MODE_NAMES.get(task.mode, task.mode)
    if task.layer:
        yield (
            Panel(f"layers: {task.attribute}, {task.mode}", metric, by_layer=True),
            task.layer,
            whole,
        )
        return
    detail = task.adjective or ("photos" if task.images == "photos" else "")
    title = task.attribute + (f" ({detail})" if detail else "")
    kind = task.protocol if task.experiment == DEFAULT_EXPERIMENT else task.experiment
    yield Panel(title, metric), ", ".join(dict.fromkeys([mode, kind])), whole
    for name, part in whole.parts.items():
        alike = (
            it.metric.name for it in whole.parts.values() if it.metric.unit == part.metric.unit
        )
        shared = part.metric.model_copy(update={"name": ", ".join(dict.fromkeys(alike))})
        yield Panel(title, shared), name, part


def _in_order(panels: list[Panel]) -> list[Panel]:
    """Metric by metric, with the attributes first. Layers come last."""
    titles = in_order((panel.title for panel in panels), (*ATTRIBUTES, "class", "class (photos)"))
    metrics = in_order((panel.metric.name for panel in panels), ["accuracy", "seeing, weighing"])
    return sorted(
        panels, key=lambda it: (it.by_layer, metrics.index(it.metric.name), titles.index(it.title))
    )


def _frame(axes: Axes, panel: Panel, step_label: str) -> None:
    metric = panel.metric
    label = textwrap.fill(metric_title(metric), 24)
    axes.set(title=shortened(panel.title), xlabel=step_label, ylabel=label)
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    axes.xaxis.set(major_locator=MaxNLocator(4, integer=True), major_formatter=EngFormatter(sep=""))
    if metric.unit == "%":
        axes.set_ylim(0, 102)


def _draw_lines(axes: Axes, curves: Curves, styles: Mapping[str, Style]) -> None:
    chances = defaultdict(list)
    for line, curve in curves.items():
        draw_curve(axes, curve, *styles[line])
        if curve[0].chance is not None:
            chances[round(curve[0].chance, 1)].append(styles[line][0])
    for chance, colors in chances.items():
        # Where a panel's lines differ in chance, one that has its own lends it its color.
        own = len(chances) > 1 and len(colors) == 1
        axes.axhline(chance, color=colors[0] if own else GRAY, **CHANCE_LINE)


def _draw_layers(axes: Axes, curves: Curves) -> None:
    """Without bands, which would hide one another."""
    for depth, curve in enumerate(curves.values()):
        bare = [Point(point.x, point.value, (None, None), None) for point in curve]
        draw_curve(axes, bare, _depth_color(depth / max(len(curves) - 1, 1)), ".")
    axes.axhline(curve[0].chance or 0, color=GRAY, **CHANCE_LINE)


def _depth_color(depth: float) -> str:
    return to_hex(DEPTH(0.1 + 0.9 * depth))
