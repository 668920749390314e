"""--baseline and `attr-eval compare`, as CI uses them."""

import json
import shutil

import pytest
from running import ROOT, run, toy
from toys import design, write_set

from attr_eval.cli import main


@pytest.fixture(scope="module")
def old(toy_set, tmp_path_factory):
    return run(tmp_path_factory.mktemp("old") / "run", *toy(toy_set, "good", "toy-"))


def compare(capsys, *arguments):
    return main(["compare", *map(str, arguments)]), "".join(capsys.readouterr())


def test_a_baseline_from_another_machine_passes_with_no_difference(old, toy_set, tmp_path, capsys):
    shutil.copytree(toy_set.parent, tmp_path / "elsewhere")
    baseline = tmp_path / "main.json"
    baseline.write_bytes(
        (old.folder / "run.json").read_bytes().replace(b"\n", b"\r\n").replace(b"100.0,", b"100,")
    )
    arguments = toy(tmp_path / "elsewhere/manifest.csv", "good", "toy-")
    new = run(tmp_path / "run", *arguments, "--baseline", baseline, ATTR_EVAL_CACHE=tmp_path)
    assert new.status == 0, new.output
    comparison = new.run["comparison"]
    assert [change["difference"] for change in comparison["changes"]] == [0] * 19
    assert comparison["causes"] == comparison["notes"] == []
    assert compare(capsys, old.folder, new.folder)[0] == 0


def test_a_drop_fails_alike_in_pytest_and_compare_whatever_is_selected(
    old, toy_set, tmp_path, capsys
):
    def against_old(name, select, *more):
        arguments = toy(toy_set, "color_blind", select)
        return run(tmp_path / name, *arguments, "--baseline", old.folder, *more)

    whole = against_old("whole", "toy-", "-n", 2)
    assert whole.status == 1
    assert {row["attribute"] for row in whole.rows if row["outcome"] == "failed"} == {"color"}
    assert "toy: the weights differ" in whole.output
    for name in ("report.html", "comparison.md"):
        assert "the weights differ" in (whole.folder / name).read_text("utf-8")
    allure = [json.loads(f.read_text()) for f in whole.folder.glob("allure-results/*-result.json")]
    assert sum(each["statusDetails"]["message"].startswith("regression") for each in allure) == 12

    one = against_old("one", "toy-color-prototype-seed1-released")
    [change] = one.run["comparison"]["changes"]
    assert compare(capsys, old.folder, one.folder, "--out", tmp_path / "again")[0] == 1
    assert json.loads((tmp_path / "again/run.json").read_text())["comparison"]["changes"] == [
        change
    ]
    assert change in whole.run["comparison"]["changes"]
    assert len(change["moved_classes"]) == 4

    status, _ = compare(capsys, old.folder, whole.folder, "--out", tmp_path / "compared")
    assert status == 1
    stored = json.loads((tmp_path / "compared/run.json").read_text())
    assert stored["comparison"] == whole.run["comparison"]
    assert compare(capsys, old.folder, whole.folder, "--markdown")[1].startswith("#")
    lenient = ["--tolerance", 100, "--mean-drop", 100, "--class-drop", 100]
    assert compare(capsys, old.folder, whole.folder, *lenient)[0] == 0


def test_another_name_and_fewer_classes(old, toy_set, tmp_path):
    arguments = [*toy(toy_set, "good", "new-color", name="new"), "--baseline", old.folder]
    unpaired = run(tmp_path / "a", *arguments)
    assert unpaired.status == 4
    assert "shares no case" in unpaired.output
    paired = run(
        tmp_path / "b", *arguments, "--baseline-model", "new=toy", "--classes", "apple,bell"
    )
    assert paired.status == 0
    assert "only the 2 shared ones can be compared" in " ".join(paired.output.split())


def test_a_baseline_case_that_cannot_be_measured_fails(old, tmp_path, capsys):
    single = write_set(tmp_path / "single", design(variants="1"))
    new = run(tmp_path / "run", *toy(single, "good"), "--baseline", old.folder)
    assert new.status == 1
    lost = [row for row in new.rows if row["regression"] == "lost"]
    assert [(row["outcome"], row["verdict"]) for row in lost] == [("failed", "not measured")] * 3
    assert compare(capsys, old.folder, new.folder)[0] == 1


def test_a_column_that_is_gone_is_no_pass(old, tmp_path):
    rows = [{k: v for k, v in row.items() if k != "texture"} for row in design()]
    arguments = toy(write_set(tmp_path / "set", rows), "good", "toy-texture or toy-class")
    new = run(tmp_path / "run", *arguments, "--baseline", old.folder)
    assert new.status == 1
    assert [row["regression"] for row in new.rows if row["attribute"] == "texture"] == ["lost"] * 9


def test_a_model_that_is_gone_is_no_pass(old, toy_set, tmp_path):
    arguments = toy(toy_set, "good", "toy-color or tyo-color", name="tyo")
    new = run(tmp_path / "run", *arguments, "--baseline", old.folder)
    assert new.status == 1
    assert "no model named 'toy'" in (new.folder / "comparison.md").read_text("utf-8")


def test_a_run_that_stops_at_the_first_regression_reports_it(old, toy_set, tmp_path):
    new = run(tmp_path / "run", *toy(toy_set, "color_blind"), "--baseline", old.folder, "-x")
    changes = new.run["comparison"]["changes"]
    assert sorted(change["status"] for change in changes) == ["lost"] * 3 + ["regressed"]
    assert sum("cut short" in change["reason"] for change in changes) == 3


def test_other_classes_are_no_pass(old, tmp_path):
    others = write_set(tmp_path / "others", design(classes=["cup"]))
    new = run(tmp_path / "run", *toy(others, "good"), "--baseline", old.folder)
    assert set(new.column("outcome")) == {"failed"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (None, "Cannot read"),
        (lambda text: text[:5000], "is damaged"),
        (lambda text: "[]", "states no format"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "Upgrade attr_eval"),
        (
            lambda text: text.replace('"apple":100.0', '"apple":10.0'),
            "changed after it was written",
        ),
    ],
)
def test_an_unusable_baseline_is_an_error(old, tmp_path, capsys, spoil, message):
    if spoil:
        (tmp_path / "run.json").write_text(spoil((old.folder / "run.json").read_text()))
    status, output = compare(capsys, tmp_path, old.folder)
    assert status == 2
    assert message in output


def test_a_run_of_format_1_opens_whole(tmp_path):
    """This file stays as it is. A later format must read it through a migration."""
    stored = ROOT / "tests/verdicts/format_1.json"
    assert main(["report", str(stored), "--out", str(tmp_path)]) == 0
    old, new = (json.loads(file.read_text()) for file in (stored, tmp_path / "run.json"))
    assert (old.pop("format"), new["format"]) == (1, 2)
    del old["checksum"]
    assert holds(new, old)
    assert main(["compare", str(stored), str(tmp_path)]) == 0


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


@pytest.mark.parametrize(
    ("name", "select", "fails"),
    [("toy", "toy-", True), ("toy", "toy-color", False), ("tyo", "toy-color or tyo-color", True)],
    ids=["column gone", "column gone and not selected", "model gone"],
)
def test_compare_and_baseline_agree_on_what_is_gone(old, tmp_path, capsys, name, select, fails):
    rows = design() if name == "tyo" else [{**row, "texture": ""} for row in design()]
    arguments = toy(write_set(tmp_path / "set", rows), "good", select, name=name)
    gated = run(tmp_path / "gated", *arguments, "--baseline", old.folder)
    plain = run(tmp_path / "plain", *arguments)
    assert (gated.status, plain.status) == (fails, 0), gated.output
    assert compare(capsys, old.folder, gated.folder)[0] == fails
    assert bool(compare(capsys, old.folder, plain.folder)[0]) == fails
