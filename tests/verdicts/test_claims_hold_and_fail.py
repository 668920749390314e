import json
from dataclasses import replace

import pytest
from running import run, shared
from stored import images, measurement, run_of

from attr_eval.cli import main
from attr_eval.core.case import Task
from attr_eval.core.rows import Expectation
from attr_eval.core.run import ModelRecord
from attr_eval.errors import NotMeasurable
from attr_eval.experiments.paper.claims import CLAIMS
from attr_eval.experiments.paper.ranges import published
from attr_eval.experiments.paper.verdicts import Evidence, judge_claim
from attr_eval.experiments.paper.vocabulary import read_vocabulary
from attr_eval.runner.joining import join
from attr_eval.stimuli.design import COLORS

BY_ID = {claim.id: claim for claim in CLAIMS}
SETS = {"synthetic": images("paper"), "photos": images("konkle")}
AUTHORS = {task: measurement(it.percent) for task, it in published().items() if it.percent}
GUESSES = Task("cvcl", "color", "textvision", "described")


def colors(usual, **others):
    return {**dict.fromkeys(COLORS, (usual, 100 / 9)), **others}


def sizes(small, medium, large):
    return {"small": (small, 33), "medium": (medium, 33), "large": (large, 33)}


def by_text(model, attribute, adjective=""):
    return Task(model, attribute, "textvision", adjective=adjective)


# The authors published no numbers for single values, nor a final one for size by text.
AS_CLAIMED = {
    **AUTHORS,
    **{
        by_text(model, "color"): measurement(AUTHORS[by_text(model, "color")].accuracy, colors(95))
        for model in ("clip", "siglip")
    },
    GUESSES: measurement(25, colors(25)),
    **{by_text(m, "size"): measurement(35, sizes(30, 30, 45)) for m in ("cvcl", "clip", "siglip")},
}


def judged(claim, measured, vocabulary=None):
    def seeds_of(task):
        if task not in measured:
            raise NotMeasurable("It is not here.")
        return {0: measured[task]}

    origins = {kind: record.origin for kind, record in SETS.items()}
    return judge_claim(BY_ID[claim], Evidence(seeds_of, lambda: vocabulary, origins, str))


def test_what_was_measured_can_contradict_a_claim_but_not_confirm_it():
    two = {task: it for task, it in AS_CLAIMED.items() if task.model != "cvcl"}
    assert judged("claim8", two).verdict == "not measured"
    two[by_text("clip", "size", "big")] = measurement(24)  # Its spread rises past SigLIP's 22.4.
    assert judged("claim8", two).verdict == "deviates"


@pytest.mark.parametrize("claim", [claim.id for claim in CLAIMS if claim.number != 9])
def test_each_claim_holds_on_the_authors_numbers(claim):
    result = judged(claim, AS_CLAIMED)
    assert (result.verdict, result.outcome) == ("agrees", "passed"), result.reason
    assert result.evidence


@pytest.mark.parametrize(
    ("claim", "task", "changed"),
    [
        ("claim1-clip", Task("clip", "class", "prototype"), measurement(88.3)),  # Photos: 98.36.
        ("claim1-cvcl", Task("cvcl", "class", "prototype"), measurement(79.9)),
        ("claim1-cvcl", by_text("cvcl", "class"), measurement(25)),  # Photos: 35.4.
        ("claim2", Task("resnext", "size", "prototype"), measurement(62.63)),  # A tie with CVCL.
        ("claim3", Task("dino_infant", "color", "prototype"), measurement(26)),  # Over 25.9.
        ("claim3", Task("cvcl", "color", "prototype"), measurement(10.9)),  # The other has 21.
        ("claim4-clip-siglip", Task("clip", "texture", "prototype"), measurement(99.1)),
        ("claim5-clip", by_text("clip", "color"), measurement(89.9, colors(95))),
        ("claim5-siglip", by_text("siglip", "color"), measurement(95, colors(99, pink=(74, 9)))),
        ("claim5-cvcl", by_text("cvcl", "color"), measurement(30.1)),
        ("claim6", GUESSES, measurement(25, colors(25, red=(25, 22.3)))),
        ("claim6", GUESSES, measurement(25, colors(25, red=(9, 11)))),
        ("claim7-clip", by_text("clip", "size"), measurement(25)),
        ("claim7-clip", by_text("clip", "size"), measurement(29, chance=29.2)),
        ("claim7-siglip", by_text("siglip", "size"), measurement(50)),
        ("claim7-cvcl", by_text("cvcl", "size"), measurement(35, sizes(45, 30, 30))),
        ("claim8", by_text("cvcl", "size", "huge"), measurement(30)),  # Its spread falls to 13.
        ("claim8", by_text("clip", "size", "big"), measurement(24)),  # Its spread rises to 23.
    ],
)
def test_each_condition_can_fail_its_claim(claim, task, changed):
    result = judged(claim, {**AS_CLAIMED, task: changed})
    assert (result.verdict, result.outcome) == ("deviates", "failed")
    assert "but claimed" in result.reason


def test_siglip_may_lose_one_synonym_but_not_two():
    one = {**AS_CLAIMED, by_text("clip", "size", "big"): measurement(36)}
    two = {**one, by_text("clip", "size", "little"): measurement(46)}
    assert [judged("claim8", each).verdict for each in (one, two)] == ["agrees", "deviates"]


@pytest.mark.parametrize(
    ("commonest", "rarest", "verdict"),
    [
        (COLORS, ["smooth"], "agrees"),
        (COLORS[1:], ["smooth"], "deviates"),
        (COLORS, ["smooth", "rough"], "deviates"),
        ([*COLORS, "smooth"], [], "deviates"),
        (COLORS, [], "deviates"),
    ],
)
def test_the_vocabulary_claim(tmp_path, commonest, rarest, verdict):
    words = [*commonest, *map(str, range(100)), *rarest]
    (tmp_path / "vocab.json").write_text(json.dumps({word: at for at, word in enumerate(words)}))
    assert judged("claim9", {}, read_vocabulary(tmp_path / "vocab.json")).verdict == verdict


def test_the_real_vocabulary(tmp_path, capsys):
    path = shared("saycam_vocab.json")
    done = run(tmp_path / "run", "-m", "claim9", "--vocabulary", path)
    assert done.status == 0
    missing = [word for word in done.run["vocabulary"]["words"] if word["rank"] is None]
    assert {"medium", "bumpy", "rough"} <= {word["word"] for word in missing}
    assert sum(word["kind"] == "class" for word in missing) == 41
    assert main(["vocabulary", "--vocabulary", str(path)]) == 0
    assert "smooth" in capsys.readouterr().out


@pytest.mark.parametrize("text", ['{"a": 900, "b": 12}', "[1]", "{", '{"a": null}', "{}"])
def test_what_is_not_a_vocabulary_is_refused(tmp_path, capsys, text):
    (tmp_path / "vocab.json").write_text(text)
    assert main(["vocabulary", "--vocabulary", str(tmp_path / "vocab.json")]) == 2
    assert "word to frequency rank" in capsys.readouterr().err


def test_joining_runs_decides_the_claims_that_span_them():
    def texture_run(model):
        task = replace(Task("clip", "texture", "prototype"), model=model)
        stored = run_of({task: AUTHORS[task]}, seeds=(0, 1, 2), images=SETS)
        record = ModelRecord(source=model, custom_weights=False, fingerprint={"weights": model})
        stored = stored.model_copy(update={"models": {model: record}})
        expected = {"expected": Expectation(source="Figure 5", paper=90, low=80, high=100)}
        return stored.model_copy(
            update={"cases": [r.model_copy(update=expected) for r in stored.cases]}
        )

    joined = join({model: texture_run(model) for model in ("clip", "siglip")})
    assert [(claim.id, claim.verdict) for claim in joined.claims] == [
        ("claim4-clip-siglip", "agrees")
    ]


@pytest.mark.parametrize(("siglip", "verdict"), [(75, "inconclusive"), (74.9, "deviates")])
def test_on_some_classes_a_gap_is_open_while_both_intervals_together_reach(siglip, verdict):
    def texture(model, accuracy, margin):
        measured = measurement(dict.fromkeys("abcd", accuracy))
        return {Task(model, "texture", "prototype"): measured.model_copy(update={"margin": margin})}

    # Margins of 3 and 4 make one of 5, so a gap of 15 just reaches the 10 that is claimed.
    assert (
        judged("claim4-clip-siglip", texture("clip", 90, 3) | texture("siglip", siglip, 4)).verdict
        == verdict
    )


def test_one_condition_that_is_out_of_reach_decides():
    near = measurement({"a": 80, "b": 90, "c": 90, "d": 96}, colors(95, pink=(10, 9)))
    assert judged("claim5-clip", {by_text("clip", "color"): near}).verdict == "deviates"
