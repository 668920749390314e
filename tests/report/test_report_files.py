"""The page, the tables and the figures, as `write_reports` leaves them in a folder."""

import csv
import html
import re
import statistics
from collections import defaultdict
from html.parser import HTMLParser

import pytest
from made_up_runs import (
    CLIP_COLOR,
    OWN,
    change,
    claim,
    comparison_of,
    measured,
    mixed_run,
    own_experiment,
    paper_tasks,
    put_thumbnails,
    run_of,
    unmeasured,
)

from attr_eval.core.case import Task
from attr_eval.core.measurement import ValueResult
from attr_eval.report.folder import write_reports
from attr_eval.results.files import write_run
from attr_eval.stimuli.design import CLASSES
from attr_eval.storage.spreadsheet import as_typed

TASK_COLUMNS = ("model", "attribute", "mode", "protocol", "images", "adjective")
T_FOR_SIX_CLASSES = 2.5706  # Student's t at 97.5%, with five degrees of freedom.


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def task_of(row):
    return Task(*(as_typed(row[column]) for column in TASK_COLUMNS))


def page_in(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def page_rows(folder):
    rows = re.findall('<tr data-task="(.*?)">(.*?)</tr>', page_in(folder), re.DOTALL)
    return {html.unescape(task): text_of(row) for task, row in rows}


def written(run, folder):
    write_reports(run, folder)
    return folder


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    comparison = comparison_of(change(CLIP_COLOR, "regressed", -12.0, moved_classes={"bell": -20}))
    run = mixed_run().model_copy(update={"comparison": comparison})
    folder = tmp_path_factory.mktemp("mixed")
    write_run(run, folder)
    put_thumbnails(run, folder)
    return written(run, folder)


@pytest.fixture(scope="module")
def seeds_by_task(mixed):
    seeds = defaultdict(list)
    for row in rows_of(mixed / "results.csv"):
        if row["accuracy"]:
            seeds[task_of(row)].append(row)
    assert len(seeds) == 46  # 22 tasks each for two models, and two for the added one.
    return seeds


def mean_and_sd(rows):
    scores = [float(row["accuracy"]) for row in rows]
    mean = sum(scores) / len(scores)
    squares = sum((score - mean) ** 2 for score in scores)
    return mean, (squares / (len(scores) - 1)) ** 0.5 if len(scores) > 1 else None


def as_shown(rows):
    scores = [float(row["accuracy"]) for row in rows]
    sd = mean_and_sd(rows)[1]
    return f"{statistics.fmean(scores):.1f}" + ("" if sd is None else f" ± {sd:.1f}")


def class_scores(run, task):
    seeds = [each.measurement.per_class for each in run.cases if each.case.task == task]
    return {name: statistics.fmean(seed[name] for seed in seeds) for name in seeds[0]}


def test_the_csv_tables_equal_results_csv_pooled(mixed, seeds_by_task):
    tables = mixed.glob("tables/*-*.csv")
    rows = {task_of(row): row for path in tables for row in rows_of(path) if row["accuracy"]}
    assert rows.keys() == seeds_by_task.keys()
    for task, seeds in seeds_by_task.items():
        row = rows[task]
        numbers = float(row["accuracy"]), float(row["sd"]) if row["sd"] else None
        assert numbers == pytest.approx(mean_and_sd(seeds), abs=1e-4)
        for column in ("chance", "range_low", "range_high", "custom_weights"):
            assert row[column] == seeds[0][column]
        assert row["paper"] == (seeds[0]["paper"] if task.protocol == "released" else "")


def test_the_page_equals_results_csv_pooled(mixed, seeds_by_task):
    rows, run = page_rows(mixed), mixed_run()
    profiles = re.findall('<tr data-profile="(.*?)">(.*?)</tr>', page_in(mixed), re.DOTALL)
    cells = {task: text_of(row).split()[-1] for task, row in profiles}
    assert rows.keys() == {task.id for task in seeds_by_task}
    assert len(cells) == 12  # Figures 5 and 6 as released for two models, and two added tests.
    for task, seeds in seeds_by_task.items():
        mean = mean_and_sd(seeds)[0]
        half = T_FOR_SIX_CLASSES * statistics.stdev(class_scores(run, task).values()) / 6**0.5
        shown = re.search(rf" {as_shown(seeds)} (\S+)–(\S+) {seeds[0]['chance']}\b", rows[task.id])
        ends = [float(end) for end in shown.groups()]
        assert ends == pytest.approx([mean - half, min(mean + half, 100)], abs=0.051)
        if task.id in cells:
            assert cells[task.id] == as_shown(seeds).split()[0] + "%"


def test_markdown_and_latex_equal_results_csv_pooled(mixed, seeds_by_task):
    markdown = "".join(p.read_text(encoding="utf-8") for p in mixed.glob("tables/*.md"))
    latex = "".join(p.read_text(encoding="utf-8") for p in mixed.glob("tables/*.tex"))
    panels = {"synthetic": "images", "photos": "photos"}
    names = {"clip": "CLIP", "siglip": "SigLIP (custom weights)", "mine": "mine"}
    for task, seeds in seeds_by_task.items():
        test = task.adjective or (
            panels[task.images] if task.attribute == "class" else task.attribute
        )
        cells = [test, names[task.model], as_shown(seeds), ""]
        assert " | ".join(cells) in markdown
        assert " & ".join(cells).replace("±", r"$\pm$") in latex


def test_the_error_analysis_of_a_worked_example(tmp_path):
    def value(accuracy, predicted):
        return ValueResult(
            trials=10, accuracy=accuracy, margin=5, predicted=predicted, predicted_margin=None
        )

    cases = measured(
        Task("mine", "material", "prototype"),
        seeds=[0, 1],
        per_class={"cup": 60, "spoon": 90},
        per_value={"wood": value(100, 75), "steel": value(50, 25)},
        confusion={"wood": {"wood": 10}, "steel": {"wood": 5, "steel": 5}},
    )
    folder = written(run_of(cases), tmp_path)

    def table(name):
        rows = rows_of(folder / "tables" / f"{name}.csv")
        return [" ".join(list(row.values())[9:]) for row in rows]

    assert table("per_class") == ["cup 60.0 accuracy 60.0", "spoon 90.0 accuracy 90.0"]
    assert table("per_value") == ["wood 20 100.0 95.0 100.0 75.0", "steel 20 50.0 45.0 55.0 25.0"]
    assert table("confusion") == [
        "steel steel 10.0 50.0",
        "steel wood 10.0 50.0",
        "wood wood 20.0 100.0",
    ]
    # The entropy of 3/4 and 1/4 is 0.811278 bits, of at most 1.
    assert table("spread") == ["wood 75.0 50.0 81.1278"]
    text = text_of(page_in(folder))
    assert "steel 50 50 50.0 wood 0 100 100.0 Evenness 81.1" in text
    assert "hardest classes: cup 60.0, spoon 90.0" in text


def test_the_top_of_the_page_says_what_agrees_and_what_does_not(mixed):
    top = text_of(page_in(mixed).partition("<body>")[2].partition('id="baseline"')[0])
    # Each of two models has 13 released tests, and color by text as described; two were moved.
    assert "26 of 28 comparable results agree with the paper" in top
    assert "CLIP, size by prototype (released) deviates" in top
    assert "SigLIP (custom weights), size by prototype (released) inconclusive" in top
    assert "Claim 7: Statement number 7 holds. contradicted" in top
    assert "648 computer-rendered images in 6 classes" in top
    assert "Not run CVCL, DINO infant, DINO ImageNet and ResNeXt. No infant-trained model" in top
    assert "This run fails on 6 cases, 1 claim part and 1 image check." in top
    assert "Worse than the baseline" in top
    assert "fail nothing" in top
    assert top.count("--weights cvcl=PATH") == 1
    assert "bell -20.0" in (mixed / "comparison.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("verdict", "end"), [("deviates", "fails"), ("unconfirmed", "does not fail")]
)
def test_a_miss_says_how_far_off_it_is_why_and_whether_it_fails(verdict, end, tmp_path):
    cases = measured(CLIP_COLOR, [0], verdict=verdict, reason="Form wins.", value=50, margin=3)
    text = text_of(page_in(written(run_of(cases), tmp_path)))
    assert (
        "It scored 50.0 (95% interval 47.0–53.0), where the paper has 67.2. This project's "
        f"tolerance is 55.2–79.2, so it is 5.2 points too low. This {end} the run. "
        "Seed 0: Form wins."
    ) in text
    assert "paper's range" not in text


def test_a_calibrated_result_is_shown_and_not_counted_as_agreement(tmp_path):
    cases = measured(CLIP_COLOR, verdict="calibrated") + measured(Task("clip", "size", "prototype"))
    folder = written(run_of(cases), tmp_path)
    assert page_rows(folder)[CLIP_COLOR.id].endswith("calibrated")
    assert "1 of 1 comparable result agrees" in page_in(folder)
    assert "fitted to 1 further result" in page_in(folder)


def test_a_users_experiment_gets_its_words_figure_parts_and_pictures(tmp_path):
    run = run_of(own_experiment("mine"), experiments=OWN)
    put_thumbnails(run, tmp_path)
    page = page_in(written(run, tmp_path))
    section = page.partition('<section id="experiment1">')[2].partition("</section>")[0]
    assert "How far? It asks how far." in text_of(section)
    assert "Consistency size by match mine 1.115 over 1.050 -0.123 (-0.323 to 0.077)" in text_of(
        section
    )
    assert re.search("image/webp.*image/jpeg.*just noticeable", section, re.DOTALL)
    assert "Not run" not in page
    (part,) = rows_of(tmp_path / "tables" / "parts.csv")
    assert (part["part"], part["metric"], part["value"]) == ("consistency", "kappa", "-0.1234")


@pytest.mark.parametrize("verdict", ["inconclusive", "known deviation", "unconfirmed"])
def test_an_expected_failure_is_never_agreement(verdict, tmp_path):
    cases = measured(CLIP_COLOR, [0, 1]) + measured(CLIP_COLOR, [2], verdict=verdict)
    folder = written(run_of(cases, claims=[claim(5, verdict, "clip")]), tmp_path)
    assert page_rows(folder)[CLIP_COLOR.id].endswith(f"{verdict} 1/3")
    assert "0 of 1 comparable result agrees" in page_in(folder)
    assert not re.search('class="[^"]*good', page_in(folder))
    assert not any("agrees" in path.read_text("utf-8") for path in folder.glob("tables/*"))


def test_a_run_of_one_model_has_no_rows_for_the_others(tmp_path):
    folder = written(run_of(measured(CLIP_COLOR, [0], classes=["apple"])), tmp_path)
    figures = sorted(path.name for path in (folder / "figures").iterdir())
    assert figures == ["figure5-released.pdf", "figure5-released.png"]
    (row,) = rows_of(folder / "tables" / "figure5-released.csv")
    assert (row["sd"], row["ci_low"], row["seeds"], row["classes"]) == ("", "", "1", "1")
    assert "CVCL" not in text_of(page_in(folder).partition("<main>")[2])
    assert (folder / "tables" / "figure5-released.tex").read_text("utf-8").count(r"\\") == 2
    assert not (folder / "comparison.md").exists()


@pytest.mark.parametrize("verdict", ["not measured", "not run", "invalid", None])
def test_a_run_that_measured_nothing_still_gets_its_page(verdict, tmp_path):
    cases = unmeasured(CLIP_COLOR, verdict) if verdict else []
    folder = written(run_of(cases, images={}), tmp_path)
    assert "<h1>Nothing was measured" in page_in(folder)
    assert not (folder / "figures").exists()


def test_own_images_get_no_paper_numbers_and_stay_private(tmp_path):
    classes = [f"thing{number}" for number in range(300)]
    run = run_of(measured(CLIP_COLOR, origin="own", classes=classes), origin="own")
    folder = written(run, tmp_path)
    page = page_in(folder)
    assert {row["paper"] for row in rows_of(folder / "tables" / "figure5-released.csv")} == {""}
    assert "Only validity was asserted of 1 result" in page
    assert "synthetic" not in text_of(page)
    assert "(paper:" not in page
    assert "image/jpeg" not in page
    assert "red thing0" in page
    assert "--embed-images" in page
    assert len(rows_of(folder / "tables" / "per_class.csv")) == 300


def test_six_models_on_67_classes_take_under_5_mb(tmp_path):
    cases = [result for task in paper_tasks() for result in measured(task, classes=CLASSES)]
    run = run_of(cases)
    put_thumbnails(run, tmp_path)
    page = page_in(written(run, tmp_path))
    assert len(page.encode()) < 5_000_000
    assert page.count("image/jpeg") > 40
    assert "--embed-images" not in page


def test_pictures_give_way_when_the_page_is_too_large(tmp_path, monkeypatch):
    run = run_of([row for task in paper_tasks("clip") for row in measured(task, [0])])
    put_thumbnails(run, tmp_path)
    whole = page_in(written(run, tmp_path))
    monkeypatch.setattr("attr_eval.report.page.MAX_BYTES", len(whole) - 1)
    rows = page_rows(tmp_path)
    assert 5 < page_in(written(run, tmp_path)).count("image/jpeg") < whole.count("image/jpeg") / 2
    assert page_rows(tmp_path) == rows


def test_files_hold_no_path_and_no_date_of_writing(mixed):
    assert len(list((mixed / "figures").iterdir())) == 16
    for path in [*mixed.glob("figures/*"), *mixed.glob("tables/*"), mixed / "report.html"]:
        assert str(mixed.parent).encode() not in path.read_bytes()
        assert b"CreationDate" not in path.read_bytes()


class Text(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.pieces = []
        self.feed(markup)

    def handle_data(self, data):
        self.pieces.append(data.strip())


NAMES = {
    "<b>x</b>": (r"\<b\>x\</b\>", r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}"),
    "=1+1": (r"=1+1", "=1+1"),
    "a_b&c": (r"a\_b\&c", r"a\_b\&c"),
    "$x$": (r"\$x\$", r"\$x\$"),
    r'"|\x{%}--~': (r'"\|\\x{%}--\~', r'"\textbar{}\textbackslash{}x\{\%\}-{}-\textasciitilde{}'),
}


@pytest.fixture(scope="module")
def oddly_named(tmp_path_factory):
    tasks = [Task(name, "color", "prototype") for name in NAMES]
    moves = dict.fromkeys(NAMES, -5.0)
    run = run_of(
        [result for task in tasks for result in measured(task, classes=list(NAMES))]
        + unmeasured(CLIP_COLOR, reason="<b>x</b>"),
        comparison=comparison_of(change(tasks[0], "regressed", -5.0, moved_classes=moves)),
        commands=["pytest evals --classes '<b>x</b>'"],
        settings={"<b>x</b>": ["<b>x</b>"]},
    )
    return written(run, tmp_path_factory.mktemp("odd"))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text(name, oddly_named):
    page, tables = page_in(oddly_named), oddly_named / "tables"
    assert name in Text(page).pieces
    assert "<b>x</b>" not in page

    in_csv = "'=1+1" if name == "=1+1" else name
    rows = rows_of(tables / "per_class.csv")
    assert (in_csv, in_csv) in {(row["model"], row["class"]) for row in rows}

    in_markdown, in_latex = NAMES[name]
    assert f"| {in_markdown} |" in (tables / "figure5-released.md").read_text(encoding="utf-8")
    assert f"{in_markdown} -5.0" in (oddly_named / "comparison.md").read_text(encoding="utf-8")
    assert f"& {in_latex} &" in (tables / "figure5-released.tex").read_text(encoding="utf-8")
