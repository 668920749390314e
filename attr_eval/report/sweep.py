"""Accuracy against the training step: when does a model learn each attribute?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from attr_eval.core.case import Task
from attr_eval.core.measurement import interval
from attr_eval.core.pooled import Pooled
from attr_eval.figures.canvas import FAINT, GRAY, WIDTH, grid_for, house_style, saved, shortened
from attr_eval.figures.charts import write_pictures
from attr_eval.results.names import MODE_NAMES, in_order
from attr_eval.stimuli.design import ATTRIBUTES

Points = Sequence[tuple[float, Mapping[Task, Pooled]]]
Curves = dict[tuple[str, str], list[tuple[float, Pooled]]]

LINES: dict[tuple[str, str], tuple[str, str]] = {
    ("prototype", "released"): ("#0072b2", "o"),
    ("prototype", "described"): ("#56b4e9", "s"),
    ("textvision", "released"): ("#d55e00", "^"),
    ("textvision", "described"): ("#e69f00", "D"),
}


def write_sweep_figure(points: Points, step_label: str, folder: Path) -> None:
    with house_style():
        write_pictures(saved(sweep_figure(points, step_label)), folder, "sweep")


def sweep_figure(points: Points, step_label: str) -> Figure:
    panels: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    for step, results in sorted(points, key=lambda point: point[0]):
        for task, pooled in results.items():
            if (task.mode, task.protocol) not in LINES:
                continue
            detail = task.adjective or ("photos" if task.images == "photos" else "")
            title = task.attribute + (f" ({detail})" if detail else "")
            panels[title][task.mode, task.protocol].append((step, pooled))

    titles = in_order(panels, (*ATTRIBUTES, "class", "class (photos)")) or ["nothing was measured"]
    rows, columns = grid_for(len(titles))
    figure = Figure(figsize=(WIDTH, 0.5 + 2 * rows), layout="constrained")
    for place, title in enumerate(titles):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.set(title=shortened(title), xlabel=step_label, ylim=(0, 102))
        axes.set_ylabel("" if place % columns else "accuracy (%)")
        _panel(axes, panels[title])

    used = [line for line in LINES if any(line in curves for curves in panels.values())]
    keys = {
        f"{MODE_NAMES[mode]}, {protocol}": Line2D([], [], color=color, marker=marker, markersize=3)
        for (mode, protocol), (color, marker) in LINES.items()
        if (mode, protocol) in used
    }
    keys["95% interval over classes"] = Line2D([], [], color=FAINT, linewidth=6)
    keys["true chance"] = Line2D([], [], color=GRAY, linewidth=0.8, linestyle="--")
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def _panel(axes: Axes, curves: Curves) -> None:
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    axes.xaxis.set(major_locator=MaxNLocator(4, integer=True), major_formatter=EngFormatter(sep=""))
    chances = defaultdict(list)
    for line, curve in curves.items():
        color, marker = LINES[line]
        steps = [step for step, _ in curve]
        scores = [pooled.value or 0 for _, pooled in curve]
        bands = [interval(each.accuracy, each.margin or 0) or () for _, each in curve]
        low, high = zip(*bands, strict=True)
        axes.fill_between(steps, low, high, color=color, alpha=0.18, linewidth=0)
        axes.plot(steps, scores, color=color, marker=marker, markersize=3, linewidth=1.2)
        chances[round(curve[0][1].chance or 0, 1)].append(color)
    for chance, colors in chances.items():
        # Where a panel's lines differ in chance, one that has its own lends it its color.
        own = len(chances) > 1 and len(colors) == 1
        axes.axhline(chance, color=colors[0] if own else GRAY, linewidth=0.8, linestyle="--")
