"""Accuracy against depth: a row for each test, a column for each attribute."""

from dataclasses import dataclass

lazy from matplotlib.figure import Figure

from attr_eval.figures.canvas import FAINT, GRAY, WIDTH, shortened
from attr_eval.figures.curves import CHANCE_LINE, Point, curve_keys, draw_curve

ROW_HEIGHT = 1.35  # In inches.


@dataclass(frozen=True)
class Curve:
    test: str
    attribute: str
    model: str
    color: str
    points: list[Point]  # From 0 at the first layer to 1 at the output.


@dataclass(frozen=True)
class Depths:
    title: str
    curves: list[Curve]


def figure_of(chart: Depths) -> Figure:
    tests = list(dict.fromkeys(curve.test for curve in chart.curves))
    attributes = list(dict.fromkeys(curve.attribute for curve in chart.curves))
    figure = Figure(figsize=(WIDTH, 1 + ROW_HEIGHT * len(tests)), layout="constrained")
    figure.suptitle(chart.title, x=0.01, ha="left", size=9.5, weight="bold")
    grid = figure.subplots(len(tests), len(attributes), sharex=True, sharey=True, squeeze=False)
    grid[0, 0].set(xlim=(-0.04, 1.04), ylim=(-3, 103), yticks=[0, 25, 50, 75, 100])
    grid[0, 0].set_xticks([0, 0.5, 1], ["first", "halfway", "output"])
    for axes, attribute in zip(grid[0], attributes, strict=True):
        axes.set_title(shortened(attribute, 20))
    for axes, test in zip(grid[:, 0], tests, strict=True):
        axes.set_ylabel(f"{test} (%)")
    for axes in grid[-1]:
        axes.set_xlabel("layer")
    lines = {}
    for curve in chart.curves:
        axes = grid[tests.index(curve.test), attributes.index(curve.attribute)]
        if not axes.lines:
            axes.grid(axis="y", color=FAINT, linewidth=0.5)
            axes.axhline(curve.points[0].chance or 0, color=GRAY, **CHANCE_LINE)
        lines[curve.model] = draw_curve(axes, curve.points, curve.color)
    keys = curve_keys()
    names = [*(shortened(model, 32) for model in lines), *keys]
    figure.legend([*lines.values(), *keys.values()], names, loc="outside lower center", ncols=4)
    return figure
