"""Whatever goes wrong, a wrong number is never the outcome."""

import errno
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from running import attr_eval, finish, run, start, toy
from toys import CHECKED, middling

from attr_eval import evaluate
from attr_eval.cli import main
from attr_eval.errors import AttrEvalError

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def right(toy_set):
    return evaluate(middling(), stimuli=toy_set, attributes="color").accuracy.to_list()


@pytest.fixture(autouse=True)
def interruptible():
    """A background job ignores Ctrl-C, and would hand that on to the processes started here."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def accuracies(done):
    return [float(value) for value in done.column("accuracy")]


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def lines(path):
    return len(path.read_text().split()) if path.exists() else 0


@needs_signals
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_run_stopped_while_embedding_resumes(toy_set, right, tmp_path, empty_cache, how):
    log = tmp_path / "log"
    # Shards are otherwise written every ten seconds.
    (tmp_path / "hasty.py").write_text(
        "from attr_eval.embeddings import blocks as e\ne.SHARD_ROWS = 64"
    )
    first = start(
        "run", "-p", "hasty", "--out", "first", *toy(toy_set),
        cwd=tmp_path, TOY_LOG=log, TOY_PAUSE=0.2, PYTHONPATH=tmp_path, TMPDIR=tmp_path,
    )  # fmt: skip
    wait_for(lambda: lines(log) >= 96 + 2 * CHECKED, first)
    first.send_signal(getattr(signal, how))
    stopped = finish(first, tmp_path / "first")
    assert stopped.status != 0
    if how == "SIGINT":
        assert stopped.column("outcome") == ["not run"] * 12

    log.unlink()
    assert accuracies(run(tmp_path / "second", *toy(toy_set), TOY_LOG=log)) == right
    assert 0 < lines(log) <= 432 - 64 + 2 * CHECKED


@needs_signals
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_rendering_that_is_stopped_resumes(tmp_path, monkeypatch, how):
    def pictures(folder):
        return {path.name: path.read_bytes() for path in (tmp_path / folder).rglob("*.png")}

    main(["render", "--classes", "quick", "--out", str(tmp_path / "whole")])
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(tmp_path / "cache"))
    first = start("render", "--classes", "quick", "--out", "resumed", cwd=tmp_path)
    wait_for(lambda: list(tmp_path.glob("cache/*/images/[!.]*")), first)
    first.send_signal(getattr(signal, how))
    assert "Traceback" not in finish(first).output
    assert attr_eval("render", "--classes", "quick", "--out", "resumed", cwd=tmp_path).status == 0
    assert pictures("resumed") == pictures("whole")


def test_a_kill_while_writing_leaves_no_half_run(toy_set, right, tmp_path):
    (tmp_path / "fatal.py").write_text(
        "import os, pathlib\n"
        "replace = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda a, b: os._exit(9) if b.name == 'run.json' else replace(a, b)"
    )
    killed = run(tmp_path / "a", "-p", "fatal", *toy(toy_set), PYTHONPATH=tmp_path, TMPDIR=tmp_path)
    assert killed.status == 9
    assert main(["compare", str(killed.folder), str(killed.folder)]) == 2
    assert accuracies(run(tmp_path / "b", *toy(toy_set))) == right


def test_two_runs_at_once_share_the_work_and_keep_their_results(
    toy_set, right, tmp_path, empty_cache
):
    log = tmp_path / "log"
    both = [
        start("run", "--out", "same", *toy(toy_set), cwd=tmp_path, TOY_LOG=log, TOY_PAUSE=0.1)
        for _ in range(2)
    ]
    done = [
        finish(process, tmp_path / out)
        for process, out in zip(both, ["same", "same-2"], strict=True)
    ]
    assert [accuracies(each) for each in done] == [right, right]
    assert lines(log) == 432 + 3 * CHECKED


def test_a_crashed_worker_fails_its_case_and_loses_no_row(toy_set, right, tmp_path):
    select = "toy-color or bad-color-prototype-seed0-released"
    arguments = [*toy(toy_set, select=select), "--model", "bad=python:toys:crashing", "-n", 2]
    done = run(tmp_path / "run", *arguments)
    assert done.status == 1
    [lost] = [row for row in done.rows if row["model"] == "bad"]
    assert (lost["outcome"], lost["verdict"], lost["accuracy"]) == ("failed", "error", "")
    assert [
        float(row["accuracy"]) for row in done.rows if row is not lost and row["model"] == "toy"
    ] == right


def test_workers_that_saw_different_weights_write_no_run(toy_set, tmp_path):
    done = run(tmp_path / "run", *toy(toy_set, "changing"), "-n", 2)
    assert done.status == 1
    assert "different versions of 'toy'" in done.output
    assert not done.folder.exists()


def test_any_damage_to_any_cached_file_is_repaired(toy_set, right, empty_cache):
    rng = random.Random(0)
    evaluate(middling(), stimuli=toy_set, attributes="color")
    for turn in range(40):
        files = sorted(path for path in empty_cache.glob("*/embeddings/**/*") if path.is_file())
        victim = files[turn % len(files)]
        content = bytearray(victim.read_bytes())
        # Near the ends lie the headers, which are what parsers choke on.
        at = rng.choice(
            [
                rng.randrange(len(content)),
                rng.randrange(min(200, len(content))),
                -rng.randrange(1, 60),
            ]
        )
        content[at] ^= 1 << rng.randrange(8)
        victim.write_bytes(content[:at] if turn % 5 == 0 else content)
        assert evaluate(middling(), stimuli=toy_set, attributes="color").accuracy.to_list() == right


def test_a_well_formed_shard_with_other_numbers_is_not_believed(toy_set, right, empty_cache):
    evaluate(middling(), stimuli=toy_set, attributes="color")
    for shard in empty_cache.glob("*/embeddings/*/images-*/*.npz"):
        with np.load(shard) as arrays:
            keys, vectors = arrays["keys"], arrays["vectors"]
        np.savez(shard, keys=keys, vectors=vectors[::-1])
        shutil.copy(shard, shard.with_name("copy.npz"))
    encoder = middling()
    assert evaluate(encoder, stimuli=toy_set, attributes="color").accuracy.to_list() == right
    assert encoder.images_seen == 432 + 2 * CHECKED


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing(toy_set, right, empty_cache, monkeypatch, code):
    write_bytes = Path.write_bytes

    def refusing(path, content):
        if empty_cache in path.parents:
            write_bytes(path, content[:10])
            raise OSError(code, "The disk says no")
        return write_bytes(path, content)

    evaluate(middling(), stimuli=toy_set, attributes="color")
    monkeypatch.setattr(Path, "write_bytes", refusing)
    assert evaluate(middling(), stimuli=toy_set, attributes="color").accuracy.to_list() == right
    with pytest.raises(AttrEvalError, match=r"The disk says no.*ATTR_EVAL_CACHE"):
        evaluate(middling(), stimuli=toy_set, attributes="size")
    assert not list(empty_cache.rglob("*.partial"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: np.vstack([rows[:-1], rows[-1:] * np.nan]), "NaN, infinity or all zeros"),
        (lambda rows: rows * np.inf, "NaN, infinity or all zeros"),
        (lambda rows: rows * 0, "NaN, infinity or all zeros"),
        (lambda rows: rows[:-1], "one row for each"),
    ],
)
def test_bad_embeddings_are_neither_scored_nor_kept(toy_set, right, empty_cache, spoil, message):
    encoder = middling()
    encoder.encode_images = lambda images: spoil(middling().encode_images(images))
    with pytest.raises(AttrEvalError, match=message):
        evaluate(encoder, stimuli=toy_set, attributes="color")
    assert evaluate(middling(), stimuli=toy_set, attributes="color").accuracy.to_list() == right


def test_the_cache_is_shown_and_pruned_of_its_own_files_only(toy_set, empty_cache, capsys):
    evaluate(middling(), stimuli=toy_set, attributes="color")
    [area] = empty_cache.glob("*/embeddings")
    foreign = [empty_cache / "notes.txt", area / "notes.txt", empty_cache / "images" / ("a" * 32)]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    main(["cache", "--prune", "--older-than", "1"])
    assert "Sees (fp32)" in capsys.readouterr().out
    main(["cache", "--prune"])
    assert list(area.iterdir()) == [area / "notes.txt"]
    assert all(path.exists() for path in foreign)
