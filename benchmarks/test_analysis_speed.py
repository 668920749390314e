"""The split, the probe and the comparison of models, on the full set and from the cache."""

from stopwatch import python

MODELS = ("clip", "pixels")  # The comparison needs a second model.
SPLIT = "test_figure5 and released"


def stored_embeddings(cache):
    return {file: file.stat().st_mtime_ns for file in cache.glob("*/embeddings/*/*/*")}


def test_the_analyses(warm_cache, forward, tmp_path, timed, record):
    cache, passes = warm_cache, 7236 * forward["clip"]  # A cold run takes a little longer.
    run = ["-m", "pytest", "evals", "--model", "pixels", "--experiment", "paper,probe", "--out"]
    chosen = f"(({' or '.join(MODELS)}) and {SPLIT}) or (clip and test_probe)"
    python(*run, tmp_path / "warming", "-k", chosen, ATTR_EVAL_CACHE=cache)
    python("-m", "attr_eval", "cache", "--prune", "probes", ATTR_EVAL_CACHE=cache)  # Fit anew.
    before = stored_embeddings(cache)

    seconds = timed(lambda: python(*run, tmp_path / "out", "-k", chosen, ATTR_EVAL_CACHE=cache))

    assert before
    assert stored_embeddings(cache) == before
    assert (tmp_path / "out/tables/differences.csv").exists()
    record("split, probe and comparison, against CLIP's passes", seconds, passes, at_most=0.1)
