import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from made_up_runs import (
    CLIP_COLOR,
    OWN,
    REACH,
    VOCABULARY,
    change,
    claim,
    comparison_of,
    measured,
    mixed_run,
    own_experiment,
    run_of,
    unmeasured,
)

from attr_eval.core.case import Task
from attr_eval.core.comparison import Change
from attr_eval.core.rows import AuditResult
from attr_eval.report.comparison import comparison_markdown, comparison_text
from attr_eval.report.terminal import summary
from attr_eval.report.vocabulary import vocabulary_text

CLIP_SIZE = Task("clip", "size", "prototype")


def flat(text):
    return " ".join(text.split())


def scoring(task, *accuracies):
    return [
        result
        for seed, accuracy in enumerate(accuracies)
        for result in measured(task, [seed], value=accuracy)
    ]


def test_a_row_has_mean_sd_interval_chance_paper_and_verdict():
    described = Task("clip", "color", "prototype", "described")
    text = summary(run_of(scoring(CLIP_COLOR, 60, 62, 64) + scoring(described, 97, 98, 99)))
    # The sample sd of 60, 62, 64 is sqrt(8 / 2) = 2. The paper has 67.19.
    assert re.search(r"color CLIP 62.0 ± 2.0 [\d.]+–[\d.]+ 25.0 67.2 agrees", flat(text))
    assert re.search(r"color CLIP 98.0 ± 1.0 [\d.]+–[\d.]+ 25.0 ", flat(text))
    assert text.count("released is what the authors' scripts do") == 1


def test_one_seed_outside_the_range_is_not_agreement():
    text = summary(run_of(scoring(CLIP_COLOR, 56, 54, 58)))  # The range starts at 55.2.
    assert "25.0 67.2 deviates 1/3" in flat(text)


def test_a_partial_run_shows_only_what_it_has():
    text = summary(run_of(measured(CLIP_COLOR, [0], value=60, margin=2)))
    assert "color CLIP 60.0 58.0–62.0 25.0" in flat(text)
    assert not re.search("Figure [346]|Table 1|SigLIP|described protocol|Claims|Audit", text)


def test_it_fits_100_columns_even_with_a_long_name():
    run = mixed_run()
    name = "a_very_long_name_" * 3
    long = measured(Task(name, "color", "prototype"))
    text = summary(run.model_copy(update={"cases": run.cases + long}))
    assert name in text
    assert max(map(len, text.splitlines())) <= 100


def test_each_reason_is_given_once():
    text = summary(mixed_run())
    assert text.count("--weights cvcl=PATH") == 1
    assert text.count("All embeddings are alike.") == 1


def test_a_claim_adds_only_what_the_cases_have_not_said():
    claims = [
        claim(2, "not measured", "clip", reason="No weights."),
        claim(9, "not measured", reason="No weights. Or give a vocabulary."),
    ]
    text = summary(run_of(unmeasured(CLIP_COLOR, reason="No weights."), claims=claims))
    assert text.count("No weights.") == 1
    assert (
        "Not measured: claim 9. As for CLIP (3 cases of color by prototype). Or give a vocabulary."
        in text
    )


@pytest.mark.parametrize(
    ("verdicts", "standing"),
    [
        (["agrees"], "holds where measured"),
        (["agrees"] * 3, "holds"),
        (["agrees", "known deviation", "not measured"], "contradicted"),
        (["agrees", "agrees", "inconclusive"], "undecided"),
        (["not measured"] * 3, "not measured"),
    ],
)
def test_one_part_can_contradict_a_claim_but_not_confirm_it(verdicts, standing):
    parts = [claim(5, *each) for each in zip(verdicts, ["clip", "siglip", "cvcl"], strict=False)]
    assert f"5. [{standing}]" in summary(run_of([], claims=parts))


def test_an_error_that_breaks_cases_claims_and_the_audit_is_told_once():
    run = run_of(
        unmeasured(CLIP_COLOR, "error", "It broke."),
        claims=[claim(5, "error", "clip", reason="It broke.")],
        audit=[AuditResult(id="audit-a", title="A", outcome="failed", reason="It broke.")],
    )
    assert summary(run).count("It broke.") == 1


def test_claims_audit_and_custom_weights_are_shown():
    text = flat(summary(mixed_run()))
    assert "4. [holds where measured]" in text
    assert "claim7-clip, deviates: 51.0 is not under 50." in text
    assert "1 of 2 checks passed [failed] No image appears twice (7 faults) a.png" in text
    assert "SigLIP*" in text
    assert "CLIP*" not in text


def test_what_was_left_out_unknown_words_and_label_rows_are_shown():
    task = Task("cvcl", "size", "textvision")
    run = run_of(measured(task, left_out={"lone images": 4}, unknown_words=["medium"]))
    images = run.images["synthetic"].model_copy(update={"row_counts": {"used": 1200, "black": 8}})
    text = flat(summary(run.model_copy(update={"images": {"synthetic": images}})))
    assert text.count("4 lone images") == 1
    assert re.search("CVCL does not know 1 word .*: medium", text)
    assert "1,200 used, 8 black" in text


def test_photos_are_suggested_only_where_none_were_given():
    cases, photos = measured(CLIP_COLOR), Task("clip", "class", "prototype", images="photos")
    assert "--photos konkle" in flat(summary(run_of(cases, settings={"photos": ""})))
    assert "--photos" not in summary(run_of(cases, settings={"photos": "konkle"}))
    assert "--photos" not in summary(run_of(measured(photos)))


def test_a_run_that_measured_nothing_has_no_table():
    text = summary(run_of(unmeasured(CLIP_COLOR, reason="No weights.")))
    assert text.startswith("Not measured: CLIP (3 cases of color by prototype). No weights.")


def test_the_summary_imports_no_heavy_library():
    code = (
        "import sys, made_up_runs; from attr_eval.report.terminal import summary;"
        "summary(made_up_runs.mixed_run());"
        "sys.exit(bool({'matplotlib', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)


COMPARISON = comparison_of(
    change(Task("siglip", "size", "prototype"), "gained", 4.0),
    change(CLIP_SIZE, "regressed", -3.0),
    change(CLIP_COLOR, "regressed", -12.0, moved_classes={"apple": -20}, moved_values={"red": -9}),
    change(Task("clip", "texture", "prototype"), "unchanged", 0.0, could_miss=2.8),
    Change(task=Task("cvcl", "size", "prototype"), baseline_model="cvcl", status="lost"),
    notes=["Only 6 classes are shared."],
)


def test_a_comparison_gives_verdict_causes_worst_drops_gains_and_limits_in_that_order():
    for text in (comparison_text(COMPARISON), comparison_markdown(COMPARISON)):
        expected = [
            "Worse than the baseline main",
            "The weights of clip differ.",
            "clip-color-prototype-released",
            "-14.0 to -10.0",
            "apple -20.0",
            "red -9.0",
            "cvcl-size-prototype-released",
            "Gains",
            "+4.0",
            "up to 2.8 points could have been missed",
            "Only 6 classes are shared.",
        ]
        places = [flat(text).index(piece) for piece in expected]
        assert places == sorted(places)
        assert text.index("clip-color") < text.index("clip-size")


def test_a_gain_does_not_fail_and_the_summary_includes_the_comparison():
    comparison = comparison_of(change(CLIP_COLOR, "gained", 4.0))
    text = summary(run_of(measured(CLIP_COLOR), custom=["clip"], comparison=comparison))
    assert "No worse than the baseline" in text
    assert "clip-color-prototype-released (custom weights)" in text
    assert "fail nothing" in text


def with_model(run, name, **changes):
    models = run.models | {name: run.models[name].model_copy(update=changes)}
    return run.model_copy(update={"models": models})


def test_a_slow_runtime_and_a_note_are_said_once_for_all_their_models():
    run = run_of(measured(CLIP_COLOR) + measured(Task("mine", "color", "prototype")))
    assert "PyTorch" not in summary(run)
    for name in run.models:
        run = with_model(run, name, runtime_reason="its inputs vary", notes=["It ran with GELU."])
    text = flat(summary(run))
    assert text.count("its inputs vary") == text.count("It ran with GELU.") == 1
    assert "CLIP, mine ran on PyTorch" in text


def test_passes_without_a_tolerance_or_baseline_are_called_valid_only_and_chance_is_named():
    blind, seeing = Task("noise", "color", "prototype"), Task("noise", "size", "prototype")
    cases = measured(blind, [0], value=26, margin=1.5) + measured(seeing, [0], value=27, margin=1.5)
    text = flat(summary(run_of(cases + measured(CLIP_COLOR))))
    assert "Only validity was asserted of 2 results" in text
    assert text.endswith("Not above chance for noise: color by prototype (released).")

    compared = comparison_of(*(change(task, "unchanged", 0) for task in (blind, seeing)))
    assert "validity" not in summary(run_of(cases, comparison=compared))
    assert "validity" not in summary(run_of(measured(CLIP_COLOR)))


def test_untested_columns_and_padded_images_are_mentioned():
    run = run_of(measured(Task("clip", "class", "prototype"), origin="own"), origin="own")
    images = run.images["synthetic"].model_copy(update={"untested": ["gloss"], "padded": 12})
    text = flat(summary(run.model_copy(update={"images": {"synthetic": images}})))
    assert "were not tested: gloss" in text
    assert "12 of the images were padded" in text
    assert "synthetic" not in text


def test_a_value_at_the_end_of_its_scale_is_shown_as_a_limit():
    cases = measured(CLIP_COLOR, [0], metric=REACH, value=1.02, bounds=(None, 1.02))
    assert "color CLIP under 1.020" in flat(summary(run_of(cases)))


def test_a_users_experiment_has_its_own_title_metric_and_digits():
    text = flat(summary(run_of(own_experiment("mine"), experiments=OWN)))
    assert "How far? reach (ratio) 95% interval size by match mine 1.115 over 1.050" in text
    assert "Protocols" not in text


@pytest.mark.parametrize(("difference", "stored", "shown"), [(4, 0.99, "0.01"), (-4, 0.02, "0.02")])
def test_p_is_for_the_direction_of_the_change(difference, stored, shown):
    status = "gained" if difference > 0 else "regressed"
    text = comparison_text(comparison_of(change(CLIP_COLOR, status, difference, p_value=stored)))
    assert f"{difference + 2:+.1f} {shown} " in flat(text)


def test_a_logarithmic_metric_changes_by_percent_and_the_worst_rise_comes_first():
    def rise(attribute, factor):
        task = Task("clip", attribute, "match", "", experiment="reaching")
        points = 100 * math.log(factor)
        return change(task, "regressed", points, metric=REACH, old=1.1, new=1.1 * factor, margin=0)

    text = flat(comparison_text(comparison_of(rise("hue", 1.2), rise("size", 2))))
    assert "reach (ratio) 1.100 2.20 +100.0% +100.0% to +100.0%" in text
    assert text.index("+100.0%") < text.index("+20.0%")
    assert "a rise counts as a drop" in text


def test_the_vocabulary_lists_known_words_by_rank_and_the_missing_ones():
    text = flat(vocabulary_text(VOCABULARY))
    assert "Color words: 2 of 2 known red (95), blue (120)" in text
    assert "Texture words: 1 of 2 known smooth (2,200) Missing: bumpy" in text
