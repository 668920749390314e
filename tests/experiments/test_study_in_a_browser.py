"""The study's page in Chromium, from the first trial to answers that are scored."""

import shutil

import pytest
import toys
from playwright.sync_api import expect, sync_playwright
from studies import OTHER, table, write_study

import attr_eval

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
TABLET = {"width": 1024, "height": 768}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def tablet(browser):
    with browser.new_context(viewport=TABLET, has_touch=True, offline=True) as context:
        yield context


@pytest.fixture
def study(tmp_path):
    manifest = toys.write_set(tmp_path / "set", toys.design(["</script><b>"]))
    arguments = ["--attribute", "color", "--mode", "prototype", "--mode", "textvision"]
    write_study(tmp_path / "study", manifest, *arguments, "--trials", 8)
    return tmp_path / "study"


def start(tablet, study, code):
    page = tablet.new_page()
    page.goto((study / "index.html").as_uri())
    page.get_by_label("Participant's code").fill(code)
    page.get_by_role("button", name="Start").click()
    return page


def shows(page, row):
    for side in OTHER:
        expect(page.locator(f"#{side} img")).to_have_attribute("src", row[side])
    expect(page.locator("#stage")).to_be_visible()
    if row["words"]:
        expect(page.locator("#sample")).to_have_text(row["words"])
    else:
        expect(page.locator("#sample img")).to_have_attribute("src", row["probe"])


def test_a_participant_goes_through_a_study_and_loses_nothing(tablet, study, tmp_path):
    trials, page = table(study / "trials.csv"), start(tablet, study, "Simulated")
    for row in table(study / "practice.csv"):
        shows(page, row)
        page.tap(f"#{row['target']}")
        expect(page.get_by_text("Yes, that one.")).to_be_visible()
    page.get_by_role("button", name="Begin").click()
    for row in trials[:3]:
        shows(page, row)
        page.dblclick(f"#{OTHER[row['target']]}")  # The second must not answer the next trial.
    shows(page, trials[3])
    page.close()

    page = start(tablet, study, "simulated")
    page.get_by_role("button", name="Go on").click()
    shows(page, trials[3])
    for size in (TABLET, {"width": 768, "height": 1024}):
        page.set_viewport_size(size)
        for box in (page.locator(f"#{side}").bounding_box() for side in OTHER):
            assert box["width"] == box["height"] > 300
            assert 0 < box["x"] < size["width"] - box["width"]
            assert 0 < box["y"] < size["height"] - box["height"]
    page.get_by_role("button", name="Skip").click()
    for row in trials[4:]:
        shows(page, row)
        page.keyboard.press(f"Arrow{row['target'].title()}")
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_text("simulated (8 of 8)")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    download.value.save_as(answers := tmp_path / "simulated.csv")

    expected = [
        *(OTHER[it["target"]] for it in trials[:3]),
        "",
        *(it["target"] for it in trials[4:]),
    ]
    assert [row["choice"] for row in table(answers)] == expected
    rows = attr_eval.evaluate(toys.good(), study=study, answers={"simulated": answers})
    people = rows[rows["model"] == "simulated"]
    assert people["trials"].sum() == 7
    assert (people["accuracy"] * people["trials"]).sum() == pytest.approx(400, abs=0.01)

    expect(start(tablet, study, "simulated").get_by_role("alert")).to_contain_text("has finished")
    for typed, left in (("no", "simulated (8 of 8)"), ("erase", "None yet.")):
        page.once("dialog", lambda dialog, typed=typed: dialog.accept(typed))
        page.get_by_role("button", name="Erase").click()
        expect(page.locator("#stored")).to_have_text(left)


def test_the_page_stops_if_it_cannot_show_or_keep_a_trial(tablet, study):
    shutil.rmtree(study / "images")
    expect(start(tablet, study, "a").get_by_role("alert")).to_contain_text("cannot be shown")
    tablet.add_init_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    expect(start(tablet, study, "b").get_by_role("alert")).to_contain_text("cannot keep")
