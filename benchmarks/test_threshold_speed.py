"""Thresholds and shape bias against the paper's own run. Both cold runs begin with no images."""

from stopwatch import evals

CLIP = ["-k", "clip and not siglip"]


def test_thresholds_and_shape_bias(tmp_path, timed, record):
    of_paper, of_ladders = tmp_path / "paper", tmp_path / "ladders"
    paper = evals(*CLIP, cache=of_paper).seconds

    def thresholds():
        return evals("--experiment", "thresholds", *CLIP, cache=of_ladders).seconds

    cold = thresholds()
    record("eight thresholds, cold, against the paper's cold run", cold, paper, at_most=1)
    record("eight thresholds repeated, against cold", timed(thresholds, rounds=3), cold)
    shape_bias = evals("--experiment", "shape-bias", *CLIP, cache=of_paper).seconds
    record("shape bias after the paper's run, against that run", shape_bias, paper)
