import math

from attr_eval.core.case import Task
from attr_eval.core.measurement import Measurement, Quantity
from attr_eval.report.sweep import sweep_figure, write_sweep_figure

THRESHOLD = Quantity(name="threshold", unit="degrees", better="lower", logarithmic=True)
LAYERS = [*(f"block{number}" for number in range(1, 13)), "output"]


def result(value, chance=25, **more):
    return Measurement(value=value, margin=3, chance=chance, trials=100, per_class={}, **more)


def checkpoint(step):
    parts = {
        name: result(value, 50, metric=Quantity(name=name))
        for name, value in {"seeing": 90, "weighing": step / 10}.items()
    }
    hue = Measurement(
        metric=THRESHOLD,
        value=4000 / step if step > 100 else None,
        bounds=(3000 / step, 5000 / step if step > 100 else None),
        trials=100,
        per_class={},
    )
    probe = result(80, 11.1, metric=Quantity(name="accuracy", joint=True))
    return step, {
        Task("m", "color", "prototype"): result(step / 8, parts=parts),
        Task("m", "color", "probe", "", experiment="probe"): probe,
        Task("m", "hue", "thresholds", "", "ladders", experiment="thresholds"): hue,
        **{
            Task("m", "color", "probe", "", experiment="layers", layer=layer): result(7 * at)
            for at, layer in enumerate(LAYERS)
        },
    }


POINTS = [checkpoint(step) for step in (400, 100, 200)]


def curves(axes):
    drawn = [list(line.get_ydata()) for line in axes.lines if len(line.get_xdata()) == len(POINTS)]
    return [[None if math.isnan(value) else value for value in curve] for curve in drawn]


def test_every_metric_is_drawn_and_all_layers_share_a_panel(tmp_path):
    figure = sweep_figure(POINTS, "step")
    accuracy, split, threshold, layers = figure.axes
    assert curves(accuracy) == [[12.5, 25, 50], [80, 80, 80]]
    assert (split.get_ylabel(), curves(split)) == ("seeing, weighing (%)", [[90] * 3, [10, 20, 40]])
    assert curves(threshold) == [[None, 20, 10]]
    assert threshold.get_xlim() == accuracy.get_xlim()
    assert [curve[0] for curve in curves(layers)] == list(range(0, 91, 7))
    assert not any("block" in text.get_text() for text in figure.legends[0].texts)


def test_a_threshold_that_is_never_reached_still_gives_a_figure(tmp_path):
    write_sweep_figure([checkpoint(100)], "step", tmp_path)
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")
