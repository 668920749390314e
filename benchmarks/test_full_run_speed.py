"""The whole benchmark for CLIP and SigLIP: cold once, and all that can be timed from the cache."""

import pytest
from running import ROOT
from stopwatch import evals, python, seconds

BOTH = ["-k", "clip or siglip or audit"]
IMAGES = 7236
REFERENCE = ROOT / "fixtures/reference_run.json"


def test_the_full_run_cold(cold_cache, forward, timed, record):
    cache, passes = cold_cache(), IMAGES * sum(forward.values())
    cold = timed(lambda: evals(*BOTH, cache=cache))
    record("full run, cold, against its images' forward passes", cold, passes, at_most=1.2)


def test_the_full_run_repeated(warm_cache, forward, rendered, tmp_path, timed, record):
    clip, both = IMAGES * forward["clip"], IMAGES * sum(forward.values())
    again = timed(lambda: evals(*BOTH, cache=warm_cache), rounds=3)
    record("full run repeated, with reports, against its forward passes", again, both, at_most=0.02)
    for function in ("trials", "embed"):
        code = f"import attr_eval; attr_eval.{function}('clip')"
        taken = python("-c", code, ATTR_EVAL_CACHE=warm_cache).seconds
        record(f"{function} of CLIP, against the repeated run", taken, again, at_most=1)
    record("rendering and exporting, against CLIP's forward passes", rendered[2], clip, at_most=0.5)
    report = ["-m", "attr_eval", "report", REFERENCE, "--out", tmp_path / "report"]
    drawn = python(*report, ATTR_EVAL_CACHE=tmp_path).seconds
    record("all reports, nothing cached, against CLIP's forward passes", drawn, clip, at_most=0.05)


@pytest.fixture(scope="module")
def imports():
    return seconds(lambda: python("-c", "import torch, open_clip"), rounds=3)


@pytest.mark.parametrize(
    ("what", "target", "command"),
    [
        (
            '-k "clip and color" repeated',
            1,
            lambda cache: evals("-k", "clip and color", cache=cache),
        ),
        ("--collect-only", 0.4, lambda cache: evals("--collect-only", cache=cache)),
        ("attr-eval --help", 0.1, lambda _: python("-m", "attr_eval", "--help")),
        (
            "attr-eval compare",
            0,
            lambda _: python("-m", "attr_eval", "compare", REFERENCE, REFERENCE),
        ),
    ],
    ids=["selection", "collection", "help", "compare"],
)
def test_start_up(what, target, command, warm_cache, imports, timed, record):
    command(warm_cache)
    taken = timed(lambda: command(warm_cache), rounds=3)
    record(f"{what}, against importing torch and open_clip", taken, imports, at_most=target)


def test_the_audit(cold_cache, timed, record):
    def audit():
        python("-m", "attr_eval", "audit", "builtin", ATTR_EVAL_CACHE=cache)

    cache = cold_cache()
    record("audit of 7,236 images, cold", seconds(audit))
    record("audit of 7,236 images, repeated", timed(audit, rounds=3))
