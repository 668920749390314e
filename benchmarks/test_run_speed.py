"""Whole runs, from the start of the process to its end."""

import tempfile
from pathlib import Path

import pytest
from checkpoints import random_resnet, write_cvcl_checkpoint
from running import ROOT
from stopwatch import evals, python, seconds
from toys import Pixels, design, write_set

from attr_eval import evaluate

BOTH = ["-k", "clip or siglip or audit"]  # So that the time is the same wherever the others load.
QUICK = ["--classes", "quick"]


def test_three_zero_shot_tasks(rendered, cold_cache, timed, record):
    cache, chosen = (
        cold_cache(),
        "clip and textvision and not (texture or big or huge or little or tiny)",
    )
    taken = timed(lambda: evals(*QUICK, "-k", chosen, cache=cache))
    peers = python(ROOT / "benchmarks/peer.py", rendered[0] / "manifest.csv").seconds
    record("CLIP, three quick tests by text, cold, against CLIP_benchmark", taken, peers, speedup=3)


@pytest.fixture(scope="module")
def quick_run(cold_cache):
    cache = cold_cache()
    return cache, evals(*QUICK, *BOTH, cache=cache).seconds


def test_the_quick_run(quick_run, forward, timed, record):
    cache, cold = quick_run
    passes = 648 * sum(forward.values())
    record("quick run, cold, against its images' forward passes", cold, passes, at_most=1.4)
    again = timed(lambda: evals(*QUICK, *BOTH, cache=cache), rounds=3)
    record("quick run repeated, against cold", again, cold, at_most=0.1)


@pytest.mark.parametrize("workers", [2, 4])
def test_workers(workers, quick_run, cold_cache, record):
    used = evals(*QUICK, *BOTH, "-n", workers, cache=cold_cache(), weigh=True)
    what = f"quick run, cold, -n {workers}"
    record(f"{what}, against no -n", used.seconds, quick_run[1], at_most=1.15)
    record(f"{what}, peak memory", used.gigabytes, 4, at_most=1, unit="GB")


def test_a_manifest_ten_times_as_long(tmp_path, timed, record):
    def cold_run(classes):
        manifest = write_set(tmp_path / str(classes), design([f"c{n}" for n in range(classes)]))
        arguments = ["--stimuli", manifest, "--model", "cheap=python:toys:Pixels", "-k", "cheap"]
        return lambda: used.append(evals(*arguments, cache=tmp_path / "cache", weigh=True))

    used = []
    cold_run(67)()
    timed(cold_run(670))
    short, long = used
    record("72,360 images against 7,236, cheap encoder", long.seconds, short.seconds, at_most=11)
    record("its peak memory", long.gigabytes, short.gigabytes, at_most=2, unit="GB")


def test_a_sweep(cold_cache, tmp_path, timed, record):
    def sweep(pattern):
        arguments = [
            f"cvcl:{tmp_path}/{pattern}",
            "--classes",
            "apple,bell",
            "--out",
            tempfile.mkdtemp(dir=tmp_path),
        ]
        cache = cold_cache()
        return lambda: used.append(
            python("-m", "attr_eval", "sweep", *arguments, ATTR_EVAL_CACHE=cache, weigh=True)
        )

    for step in range(10):
        write_cvcl_checkpoint(tmp_path / f"step{step}.ckpt", random_resnet(seed=step))
    used = []
    sweep("step0.ckpt")()
    timed(sweep("step*.ckpt"))
    one, ten = used

    # Without the start of the process, which a sweep pays only once.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATTR_EVAL_CACHE", str(cold_cache()))
        laps = [
            seconds(
                lambda path=path: evaluate(
                    f"cvcl:{path}", classes="apple,bell", attributes="color", seeds=0
                )
            )
            for path in sorted(Path(tmp_path).glob("*.ckpt"))[:2]
        ]
    record(
        "sweep of ten checkpoints, against ten times embedding with one",
        ten.seconds,
        10 * laps[-1],
        at_most=1.25,
    )
    record("its peak memory, against one checkpoint's", ten.gigabytes, one.gigabytes, unit="GB")


def test_evaluate_in_a_training_loop(cold_cache, monkeypatch, timed, record):
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(cold_cache()))
    encoder = Pixels()
    encoder.fingerprint = None
    evaluate(encoder, classes="apple")
    record(
        "evaluate, cheap encoder, 648 images", timed(lambda: evaluate(encoder, classes="quick"), 3)
    )
    record("evaluate, cheap encoder, 7,236 images", seconds(lambda: evaluate(encoder)))
