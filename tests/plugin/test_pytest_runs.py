"""The plugin, through pytest runs of their own."""

import getpass
import json
import re
import socket

import pytest
from running import ROOT, Finished, attr_eval, finish, run, start, toy
from toys import CHECKED, design, middling, write_set

from attr_eval import evaluate
from attr_eval.cli import main


@pytest.fixture(scope="module")
def serial(toy_set, tmp_path_factory):
    done = run(tmp_path_factory.mktemp("serial") / "run", *toy(toy_set, select="toy-"))
    assert done.status == 0, done.output
    return done


def collected(*arguments):
    done = finish(start("evals", "--collect-only", "-q", *arguments, cwd=ROOT, module="pytest"))
    return re.findall(r"\[(.*)\]", done.output)


def test_a_run_writes_a_row_for_each_case_and_prints_the_tables(serial):
    assert len(serial.rows) == 19 * 3
    assert set(serial.column("outcome")) == {"passed"}
    assert "Figure 5: Attributes by prototype" in serial.output
    assert "--photos konkle" in serial.output
    written = {path.name for path in serial.folder.iterdir()}
    assert {"report.html", "tables", "figures", "allure-results", "run.json"} < written


def test_evaluate_gives_the_rows_of_results_csv(serial, toy_set):
    rows = evaluate(middling(), name="toy", stimuli=toy_set)
    key = ["attribute", "mode", "protocol", "seed", "adjective"]
    assert list(rows.columns) == list(serial.rows[0])
    assert {
        tuple(str(row[k]) for k in key): row["accuracy"] for row in rows.to_dict("records")
    } == {tuple(row[k] for k in key): float(row["accuracy"]) for row in serial.rows}


def test_workers_give_the_same_rows_and_embed_each_image_once(serial, toy_set, tmp_path):
    log = tmp_path / "log"
    arguments = [*toy(toy_set, select="toy-"), "-n", 3]
    done = run(tmp_path / "run", *arguments, ATTR_EVAL_CACHE=tmp_path, TOY_LOG=log, TOY_PAUSE=0.06)
    assert done.rows == serial.rows
    assert done.run["cases"] == serial.run["cases"]
    assert set(map(int, log.read_text().split())) == set(range(432))
    assert len(log.read_text().split()) <= 432 + 4 * (1 + 3)  # The checks' images.
    assert re.search(r"toy images: \d+/432 .* left", done.output)
    for table in (serial.folder / "tables").iterdir():
        assert (done.folder / "tables" / table.name).read_bytes() == table.read_bytes()


def test_an_encoder_without_a_fingerprint_is_shared_within_a_run_only(toy_set, tmp_path):
    log = tmp_path / "log"
    run(tmp_path / "a", *toy(toy_set, "unnamed"), "-n", 2, TOY_LOG=log)
    assert len(log.read_text().split()) == 432 + CHECKED
    run(tmp_path / "b", *toy(toy_set, "unnamed"), TOY_LOG=log)
    assert len(log.read_text().split()) == 2 * (432 + CHECKED)


def test_keywords_pick_only_what_they_name():
    expected = {
        f"cvcl-color-{mode}-seed{seed}-{protocol}"
        for mode in ("prototype", "textvision")
        for seed in range(3)
        for protocol in ("released", "described")
    }
    assert set(collected("-k", "cvcl and color")) == expected
    words = ["color", "size", "texture", "class", "prototype", "textvision", "photos"]
    by_accident = collected("-k", f"({' or '.join(words)}) and not seed")
    assert by_accident == []
    assert not [name for name in collected("-k", "clip") if "siglip" in name or "cvcl" in name]


def test_a_selection_of_nothing_lists_the_choices(tmp_path):
    done = attr_eval("run", "-k", "clip and colour", cwd=tmp_path)
    assert done.status == 5
    assert "resnext, class, color, size, texture, prototype" in done.output


def test_markers_pick_one_figure():
    assert len(collected("-m", "figure5")) == 6 * 3 * 3 * 2
    assert len(collected("-m", "table1 or claim4")) == 3 * 4 * 3 + 15


def test_no_output_holds_a_path_a_user_or_a_host(toy_set, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "junk.pt").write_text("junk")
    arguments = [*toy(toy_set, select="toy-color or bad-"), "--model", "bad=python:toys:broken"]
    done = run(
        tmp_path / "work/run", *arguments, "--weights", f"resnext={tmp_path}/junk.pt", "-n", 2
    )
    secrets = [str(tmp_path.parent), str(ROOT), socket.gethostname(), f"/{getpass.getuser()}/"]
    for path in done.folder.rglob("*.*"):
        text = re.sub(r"base64,[^\"]*", "", path.read_text("latin-1"))
        if path.suffix not in {".png", ".pdf"}:
            assert not [s for s in secrets if re.search(rf"(?<!\w){re.escape(s)}", text)], path
    assert "--weights resnext=junk.pt" in done.run["commands"][0]


def test_own_images_appear_only_when_asked_for(serial, toy_set, tmp_path):
    assert not list((serial.folder / "thumbnails").iterdir())
    assert "image/jpeg" not in (serial.folder / "report.html").read_text()
    done = run(tmp_path / "run", *toy(toy_set), "--embed-images")
    assert "image/jpeg" in (done.folder / "report.html").read_text()


def test_a_model_that_cannot_be_had_is_explained_once_and_fails_the_run(tmp_path):
    hub = {"HF_HOME": tmp_path / "hub", "HF_HUB_OFFLINE": 1, "ATTR_EVAL_CACHE": tmp_path / "cache"}
    done = run(tmp_path / "run", "-k", "cvcl and color", "-n", 2, **hub)
    assert done.status == 1
    assert " ".join(done.output.split()).count("--weights cvcl=PATH") == 1
    assert done.column("verdict") == ["not measured"] * 12
    assert not list(tmp_path.glob("cache/*/images"))


def test_a_broken_model_gets_one_short_message(toy_set, tmp_path):
    done = run(tmp_path / "run", *toy(toy_set, "broken"), "-q")
    assert done.status == 1
    assert done.column("verdict") == ["error"] * 12
    assert "12 failed" in done.output
    assert 1 <= done.output.count("division by zero") <= 3
    assert "Traceback" not in done.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--classes", "aple"], "Unknown class 'aple'. Did you mean 'apple'?"),
        (["--precision", "int8"], "Choose from: bf16, fp16, fp32"),
        (["--accelerator", "tpu"], "Choose auto, cpu"),
        (["--stimuli", "gone.csv"], "Cannot read gone.csv"),
        (["--prompt", "a {thing}"], "needs {value} and {class}"),
        (["--weights", "clip=gone.pt"], "does not exist"),
        (["--model", "x=python:nowhere:build", "-n", "2"], "cannot be found"),
        (["--model", "pixels", "-k", "clip"], "no case of it is selected"),
        (["--experiment", "papr"], "Did you mean 'paper'?"),
        (["--baseline", ""], "--baseline is empty"),
        (["--mean-drop", "5"], "Add --baseline RUN"),
        (["--out", ROOT], "already in use"),
    ],
)
def test_bad_input_stops_the_run_with_one_message(tmp_path, arguments, message):
    done = attr_eval("run", *arguments, cwd=tmp_path)
    assert done.status == 4
    assert done.output.count(message) == 1, done.output
    assert "Traceback" not in done.output
    assert not list(tmp_path.iterdir())


def test_a_broken_text_encoder_fails_only_the_cases_by_text(toy_set, tmp_path):
    done = run(tmp_path / "run", *toy(toy_set, "mute"))
    outcomes = {(row["mode"], row["outcome"]) for row in done.rows}
    assert outcomes == {("prototype", "passed"), ("textvision", "failed")}


def test_an_unbalanced_set_says_what_was_left_out(tmp_path):
    rows = design(classes=["cup"])[1:]
    done = run(tmp_path / "run", *toy(write_set(tmp_path / "set", rows), select="toy- and seed0"))
    assert done.status == 0
    released = next(
        row["measurement"]
        for row in done.run["cases"]
        if row["measurement"] and row["case"]["protocol"] == "released"
    )
    assert released["left_out"] == {"cells with one image, which leaves no prototype": 1}
    assert "A class test needs 4 classes" in done.output


def test_the_current_folders_configuration_is_ignored(toy_set, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    for _ in range(2):
        assert attr_eval("run", *toy(toy_set), cwd=tmp_path).status == 0
    assert len(list(tmp_path.glob("reports/*/results.csv"))) == 2


def test_another_suite_can_use_the_fixtures(toy_set, tmp_path):
    options = f"stimuli = {toy_set}\nmodel = toy=python:toys:middling\nout = run"
    (tmp_path / "pytest.ini").write_text(f"[pytest]\naddopts = -p attr_eval.plugin\n{options}")
    (tmp_path / "test_mine.py").write_text(
        "import pytest\n"
        "@pytest.fixture\n"
        "def picky(case):\n"
        "    if case.seed == 2: pytest.skip('not today')\n"
        "@pytest.mark.cases(where=lambda c: c.task.id == 'toy-color-prototype-released')\n"
        "def test_mine(case, measure, picky):\n"
        "    assert measure(case).accuracy > 100 * case.seed\n"
        "def test_other(): assert 1 + 1 == 2\n"
    )
    done = finish(start(cwd=tmp_path, module="pytest"), tmp_path / "run")
    assert done.column("outcome") == ["passed", "failed", "skipped"]
    assert done.rows[2]["reason"] == "not today"

    plain = finish(start("-k", "other", "--out", "none", cwd=tmp_path, module="pytest"))
    assert plain.status == 0
    assert not (tmp_path / "none").exists()


def test_allure_results_are_grouped_and_keep_their_history(serial, toy_set, tmp_path):
    def results(done):
        files = (done.folder / "allure-results").glob("*-result.json")
        return {each["name"]: each for each in (json.loads(file.read_text()) for file in files)}

    name = "toy-color-prototype-seed1-released"
    first, again = results(serial), results(run(tmp_path / "run", *toy(toy_set, select=name)))
    assert len(first) == len({each["historyId"] for each in first.values()}) == 57
    assert again[name]["historyId"] == first[name]["historyId"]
    labels = {label["name"]: label["value"] for label in first[name]["labels"]}
    assert (labels["epic"][:8], labels["feature"], labels["story"]) == ("Figure 5", "toy", "color")
    assert {"name": "seed", "value": "1"} in first[name]["parameters"]
    assert first[name]["stop"] >= first[name]["start"] > 0
    for attachment in first[name]["attachments"]:
        assert (serial.folder / "allure-results" / attachment["source"]).stat().st_size


def test_reports_are_rebuilt_and_joined_without_models(serial, toy_set, tmp_path, capsys):
    def report(out, *runs):
        status = main(
            ["report", *(str(each.folder) for each in runs), "--out", str(tmp_path / out)]
        )
        return Finished(status, "".join(capsys.readouterr()), tmp_path / out)

    page = report("rebuilt", serial).folder / "report.html"
    assert page.read_bytes() == (serial.folder / "report.html").read_bytes()

    other = run(tmp_path / "other", *toy(toy_set, "good", "second-color", name="second"))
    joined = report("joined", serial, other)
    assert joined.status == 0
    assert joined.column("model").count("toy") == 57
    assert joined.column("model").count("second") == 12

    same_name = run(tmp_path / "same", *toy(toy_set, "good"), "--classes", "apple,bell")
    refused = report("refused", serial, same_name)
    assert refused.status == 2
    assert "toy: the weights differ" in refused.output
    assert "the classes differ" in refused.output


def test_odd_names_stay_text(tmp_path):
    manifest = write_set(tmp_path / "set", design(classes=["<b>x</b>", "=1+1", "a_b&c", "é"]))
    done = run(tmp_path / "run", *toy(manifest, select="toy and seed0", name="<b>toy</b>&_"))
    assert done.status == 0, done.output
    assert set(done.column("model")) == {"<b>toy</b>&_"}
    page = (done.folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page
    assert "<b>toy" not in page
    for table in done.folder.rglob("*.csv"):
        assert not re.search(r"(^|,)=1", table.read_text("utf-8"), re.MULTILINE)


def test_an_added_model_that_cannot_be_found_fails_the_run(toy_set, tmp_path):
    arguments = toy(toy_set, select="toy-color or typo-color")
    done = run(tmp_path / "run", *arguments, "--model", "typo=timm:org/no-such", HF_HUB_OFFLINE=1)
    assert done.status == 1
    assert {(row["model"], row["verdict"]) for row in done.rows} == {
        ("toy", "no range"),
        ("typo", "error"),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("where=lambda c: c.model == 'tyo'", "matches no case"),
        ("lambda c: False", "takes keywords"),
    ],
)
def test_a_marker_that_selects_nothing_or_everything_is_an_error(tmp_path, arguments, message):
    (tmp_path / "test_mine.py").write_text(
        f"import pytest\n@pytest.mark.cases.with_args({arguments})\n"
        "def test_mine(case, verify): verify(case)\ndef test_other(): assert 1 + 1 == 2\n"
    )
    done = finish(start("-p", "attr_eval.plugin", cwd=tmp_path, module="pytest"))
    assert done.status == 4
    assert message in done.output
