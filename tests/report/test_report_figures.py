import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from made_up_runs import CLIP_COLOR, measured, own_experiment, run_of, unmeasured
from PIL import Image

from attr_eval.core.case import Task
from attr_eval.core.pooled import pool_by_task
from attr_eval.figures.bars import bar_chart
from attr_eval.report.folder import write_reports
from attr_eval.report.layout import exhibits_of
from attr_eval.report.sweep import sweep_figure, write_sweep_figure
from attr_eval.results.names import model_colors
from attr_eval.results.tasks import Results


def first_panel(run, stem):
    (exhibit,) = (each for each in exhibits_of(Results(run)) if each.stem == stem)
    chart = bar_chart(exhibit)
    return chart.draw(chart.data).axes[0]


def paper_marks(axes):
    return [x for line in axes.lines if line.get_marker() == "v" for x in line.get_xdata()]


def figures_of(run, folder):
    write_reports(run, folder)
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def test_a_model_that_was_not_measured_has_the_papers_mark_and_no_bar():
    cases = measured(CLIP_COLOR, value=61.5) + unmeasured(Task("cvcl", "color", "prototype"))
    axes = first_panel(run_of(cases), "figure5-released")
    assert [bar.get_width() for bar in axes.patches] == [61.5]
    assert paper_marks(axes) == [19.04, 67.19]
    assert [text.get_text() for text in axes.texts] == ["CVCL", "CLIP", "not measured", "61.5"]


def test_baseline_models_are_lines_unless_they_are_alone():
    pixels = measured(Task("pixels", "color", "prototype"), value=17)
    axes = first_panel(run_of(measured(CLIP_COLOR, value=60) + pixels), "figure5-released")
    assert [bar.get_width() for bar in axes.patches] == [60]
    assert [17, 17] in [list(line.get_xdata()) for line in axes.lines]
    alone = first_panel(run_of(pixels), "figure5-released")
    assert [bar.get_width() for bar in alone.patches] == [17]


def test_another_metric_has_its_own_axis():
    axes = first_panel(run_of(own_experiment("mine")), "reaching")
    assert axes.get_xlabel() == "reach (ratio)"
    assert 1.1149 < axes.get_xlim()[1] < 2


def test_the_papers_marks_are_absent_from_described_and_from_own_images():
    described = run_of(measured(Task("clip", "color", "textvision", "described")))
    own = run_of(measured(CLIP_COLOR, origin="own"), origin="own")
    assert paper_marks(first_panel(described, "figure6-described")) == []
    assert paper_marks(first_panel(own, "figure5-released")) == []


def test_every_model_has_a_color_of_its_own_and_the_papers_never_change():
    colors = model_colors(f"model{number}" for number in range(40))
    assert len(set(colors.values())) == 46
    assert model_colors([]).items() <= colors.items()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_names_and_the_mark_of_custom_weights_are_text_in_the_pdf(tmp_path):
    names = ["$x$", r"$\oops{$", "<b>x</b>", "a_b&c", "clip"]
    cases = [result for name in names for result in measured(Task(name, "color", "prototype"))]
    write_reports(run_of(cases, custom=["clip"]), tmp_path)
    command = ["pdftotext", tmp_path / "figures" / "figure5-released.pdf", "-"]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert {*names[:-1], "(custom weights)"} <= set(lines.splitlines())


def test_unchanged_figures_are_written_without_importing_matplotlib(tmp_path, empty_cache):
    drawn = figures_of(run_of(measured(CLIP_COLOR)), tmp_path / "first")
    code = (
        "import sys, pathlib; from made_up_runs import *;"
        "from attr_eval.report.folder import write_reports;"
        "write_reports(run_of(measured(CLIP_COLOR)), pathlib.Path(sys.argv[1]));"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=Path(__file__).parent, check=True)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("figures/*")} == drawn
    assert figures_of(run_of(measured(CLIP_COLOR, around=30)), tmp_path / "other") != drawn


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, empty_cache):
    run = run_of(measured(CLIP_COLOR))
    drawn = figures_of(run, tmp_path / "first")
    (cached,) = empty_cache.rglob("*.json")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert figures_of(run, tmp_path / "damaged") == drawn

    shutil.rmtree(empty_cache)
    empty_cache.write_text("A file in the folder's place stops even root from writing there.")
    assert figures_of(run, tmp_path / "unwritable") == drawn


def checkpoint(step, accuracy):
    tasks = [
        Task(f"step{step}", "size", "prototype"),
        Task(f"step{step}", "color", "prototype"),
        Task(f"step{step}", "color", "textvision", "described"),
    ]
    return step, pool_by_task(r for task in tasks for r in measured(task, value=accuracy))


def test_a_sweep_has_a_panel_per_attribute_and_a_line_per_mode_and_protocol():
    points = [checkpoint(200, 70), checkpoint(100, 40), (150, {})]
    color, size = sweep_figure(points, "step").axes
    assert (color.get_xlabel(), len(color.collections), len(size.collections)) == ("step", 2, 1)
    *curves, chance = color.lines
    assert [curve.get_xydata().tolist() for curve in curves] == [[[100, 40], [200, 70]]] * 2
    assert list(chance.get_ydata()) == [25, 25]


@pytest.mark.parametrize("steps", [[], [5]])
def test_a_sweep_of_one_checkpoint_or_none_is_written(steps, tmp_path):
    write_sweep_figure([checkpoint(step, 50) for step in steps], r"$\oops{$", tmp_path)
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "sweep.png") as picture:
        assert picture.width > 1000
