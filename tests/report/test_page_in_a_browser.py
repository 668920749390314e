"""The page as a reviewer gets it: alone, offline, on any screen, by mouse or by keyboard."""

import shutil
from collections import Counter

import pytest
from made_up_runs import (
    CLIP_COLOR,
    OWN,
    change,
    comparison_of,
    measured,
    mixed_run,
    own_experiment,
    paper_tasks,
    put_thumbnails,
    run_of,
    unmeasured,
)
from playwright.sync_api import sync_playwright
from running import ROOT

from attr_eval.report.folder import write_reports
from attr_eval.results.files import write_run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
AXE = ROOT / ".node" / "node_modules" / "axe-core" / "axe.min.js"
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


def six_models():
    tasks = [task for task in paper_tasks() if task.attribute in {"color", "size"}]
    return run_of([row for task in tasks if not task.adjective for row in measured(task, [0])])


def with_a_baseline():
    run = mixed_run()
    comparison = comparison_of(change(CLIP_COLOR, "regressed", -12.0, moved_classes={"bell": -20}))
    cases = [row for row in run.cases if row.case.seed == 0 and row.case.attribute != "class"]
    cases += own_experiment("clip", "mine")
    return run.model_copy(update={"comparison": comparison, "cases": cases, "experiments": OWN})


def with_errors():
    return run_of(unmeasured(CLIP_COLOR, "error", "It broke at " + "x" * 200), images={})


RUNS = pytest.mark.parametrize("make", [six_models, with_a_baseline, with_errors])


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    def folder_of(make):
        folder = tmp_path_factory.getbasetemp() / make.__name__
        if not folder.exists():
            run = make()
            put_thumbnails(run, folder)
            write_run(run, folder)
            write_reports(run, folder)
        return folder

    return folder_of


@pytest.fixture
def opened(browser, folder_of, tmp_path):
    """Also asserts that the page asked for nothing, and that the browser had no complaint."""
    alone, pages, requests, messages = tmp_path / "report.html", [], set(), []

    def opened(make, **options):
        shutil.copy(folder_of(make) / "report.html", alone)
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.goto(alone.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert requests == {alone.as_uri()}
    assert messages == []


@RUNS
def test_it_fits_every_screen_with_no_dead_link_or_broken_picture(make, opened):
    page = opened(make)
    page.evaluate(UNFOLD)
    assert all(page.evaluate("[...document.images].map(image => image.naturalWidth)"))
    links = "[...document.links].map(a => a.hash).filter(to => to && !document.querySelector(to))"
    assert page.evaluate(links) == []
    for width in (1280, 970, 768, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    sizes = "[...document.querySelectorAll('body *')].map(e => getComputedStyle(e).fontSize)"
    assert min(float(size.removesuffix("px")) for size in page.evaluate(sizes)) >= 12
    # A chart is 7 inches wide, and its smallest text is 7 points.
    for chart in page.locator(".chart img").all():
        assert chart.bounding_box()["width"] / 72 >= 10


@pytest.mark.skipif(not AXE.exists(), reason="needs `npm install --prefix .node axe-core`")
@pytest.mark.parametrize(
    ("make", "scheme", "viewport"),
    [
        (six_models, "light", PHONE),
        (with_a_baseline, "dark", DESKTOP),
        (with_a_baseline, "light", DESKTOP),
        (with_errors, "dark", PHONE),
    ],
)
def test_axe_finds_no_barrier(make, scheme, viewport, opened):
    page = opened(make, color_scheme=scheme, viewport=viewport)
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (ground == "rgb(255, 255, 255)") == (scheme == "light")
    page.evaluate(UNFOLD)
    # Each cell's contrast takes time, and the other tests' tables are like the first.
    page.evaluate("document.querySelectorAll('#errors details + details').forEach(e => e.remove())")
    page.evaluate(AXE.read_text("utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert {each["id"]: each["nodes"][0]["html"][:200] for each in found} == {}


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_a_bar_and_its_marks_lie_where_their_numbers_say(viewport, opened):
    bar = opened(six_models, viewport=viewport).locator(f'[data-task="{CLIP_COLOR.id}"] .bar')
    whole = bar.bounding_box()

    def ends(mark):
        box = bar.locator(mark).bounding_box()
        start = box["x"] - whole["x"]
        return [100 * each / whole["width"] for each in (start, start + box["width"])]

    value = measured(CLIP_COLOR, [0])[0].measurement.value
    assert ends(".value") == pytest.approx([0, value], abs=1)
    assert ends(".tolerance") == pytest.approx([55.2, 79.2], abs=1)
    assert sum(ends(".paper")) / 2 == pytest.approx(67.2, abs=1)
    assert ends(".chance")[0] == pytest.approx(25, abs=1)


def test_the_cases_are_filtered_and_sorted_by_keyboard(opened):
    page = opened(six_models)
    page.get_by_role("searchbox").focus()
    page.keyboard.type("siglip COLOR")
    rows = page.locator(".cases tbody tr:visible")
    assert Counter(rows.locator("td:first-child").all_inner_texts()) == {"SigLIP": 4}
    assert page.locator("output").inner_text() == "4 of 36"

    for _ in range(5):  # The table's frame, and then Model, Test, Seed and Result.
        page.keyboard.press("Tab")
    wanted = sorted(
        round(row.measurement.value, 1)
        for row in six_models().cases
        if (row.case.model, row.case.attribute) == ("siglip", "color")
    )
    for order in (wanted, wanted[::-1]):
        page.keyboard.press("Enter")
        assert rows.locator("td:nth-child(4)").all_inner_texts() == [f"{it}%" for it in order]


def test_a_wrong_trial_enlarges_by_keyboard_and_gives_the_focus_back(opened):
    page = opened(six_models, viewport=PHONE)
    page.locator("#examples summary").first.press("Enter")
    small = page.locator("#examples img").first.bounding_box()["width"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("dialog img:visible").count() == 5
    assert page.locator("dialog img").first.bounding_box()["width"] > 2 * small > 180
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "Enlarge"


def test_the_downloads_are_the_runs_own_files(opened, folder_of):
    page, folder = opened(with_a_baseline), folder_of(with_a_baseline)

    def downloaded(name):
        with page.expect_download() as download:
            page.locator(f'[download="{name}"]').press("Enter")
        return download.value.path().read_bytes()

    for name in ("results.csv", "tables/figure5-released.tex", "figures/figure5-released.pdf"):
        assert downloaded(name.rpartition("/")[2]) == (folder / name).read_bytes()
    citation = downloaded("attr_eval.bib").decode()
    assert "eprint = {2512.18951}" in citation
    assert citation.count("{") == citation.count("}")


def test_folded_parts_are_printed_even_without_the_script(opened):
    page = opened(with_a_baseline, java_script_enabled=False)
    folded = ["points too high", "Its hardest classes", "made-up/clip", "2.5 points"]
    assert [text for text in folded if text in page.inner_text("main")] == []
    page.emulate_media(media="print")
    assert [text for text in folded if text in page.inner_text("main")] == folded
