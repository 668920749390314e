"""Sweeps, on this machine and on a real Dask cluster on loopback."""

import csv
import json
import time

import pytest
from checkpoints import random_resnet, write_cvcl_checkpoint
from running import attr_eval, finish, run, start, toy
from toys import design, write_set

from attr_eval import evaluate
from attr_eval.cli import main
from attr_eval.cli.sweep import steps_of
from attr_eval.models.catalog import natural_key


def write_checkpoint(path, seed):
    write_cvcl_checkpoint(path, random_resnet("resnet18", outputs=16, seed=seed))


@pytest.fixture(scope="module")
def small_set(tmp_path_factory):
    rows = design(classes=["apple"], colors=["red", "blue", "green"], sizes=["small"])
    return write_set(tmp_path_factory.mktemp("small"), rows)


def sweep(folder, small_set, out, *more):
    arguments = [f"cvcl:{folder}/*.ckpt", "--stimuli", small_set, "--out", folder / out, *more]
    status = main(["sweep", *map(str, arguments)])
    with (folder / out / "sweep.csv").open() as file:
        return status, list(csv.DictReader(file))


def test_a_sweep_is_ordered_survives_a_bad_file_and_resumes(
    tmp_path, small_set, empty_cache, capsys
):
    for seed, step in enumerate([100, 9]):
        write_checkpoint(tmp_path / f"epoch=0-step={step}.ckpt", seed)
    (tmp_path / "epoch=0-step=20.ckpt").write_bytes(b"PK half a file")
    status, rows = sweep(tmp_path, small_set, "out")
    assert status == 1
    assert "step=20.ckpt is cut short" in capsys.readouterr().out
    assert list(dict.fromkeys(row["step"] for row in rows)) == ["9", "100"]
    alone = evaluate(f"cvcl:{tmp_path}/epoch=0-step=9.ckpt", stimuli=small_set).accuracy.dropna()
    assert [float(r["accuracy"]) for r in rows if r["step"] == "9" and r["accuracy"]] == list(alone)
    assert (tmp_path / "out/sweep.png").stat().st_size > 5000

    # Training has since replaced one checkpoint, in place, and deleted another.
    write_checkpoint(tmp_path / "epoch=0-step=20.ckpt", 2)
    (tmp_path / "epoch=0-step=9.ckpt").unlink()
    status, rows = sweep(tmp_path, small_set, "out")
    assert status == 0
    assert list(dict.fromkeys(row["step"] for row in rows)) == ["9", "20", "100"]
    assert capsys.readouterr().err.count("checkpoint images: 0/") == 1


def test_overwriting_a_checkpoint_gives_new_numbers_and_renaming_does_not(
    tmp_path, small_set, capsys
):
    def embedded(name):
        rows = evaluate(f"cvcl:{tmp_path / name}", stimuli=small_set, attributes="color")
        return list(rows.accuracy), "model images" in capsys.readouterr().err

    write_checkpoint(tmp_path / "last.ckpt", 10)
    first, _ = embedded("last.ckpt")
    write_checkpoint(tmp_path / "last.ckpt", 11)
    second, worked = embedded("last.ckpt")
    assert worked
    assert second != first
    (tmp_path / "last.ckpt").rename(tmp_path / "best.ckpt")
    assert embedded("best.ckpt") == (second, False)


@pytest.mark.parametrize(
    ("names", "label", "steps"),
    [
        (["epoch_10.pt", "epoch_2.pt"], "epoch", [2, 10]),
        (["checkpoint-500", "checkpoint-1000"], "step", [500, 1000]),
        (["last.ckpt", "epoch=3.ckpt", "best.ckpt", "epoch=7.ckpt"], "epoch", [3, 7]),
        (["a1.pt", "b1.pt"], "checkpoint", [1, 2]),
    ],
)
def test_steps_are_read_from_names(names, label, steps):
    found_label, found = steps_of(sorted(names, key=natural_key))
    assert (found_label, list(found.values())) == (label, steps)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and two worker processes with a cache folder each."""
    file = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    local += ["--scheduler-file", file]
    processes = [start("scheduler", "--port", 0, *local, cwd=tmp_path, module="dask")]
    for name in ("first", "second"):
        own = {"ATTR_EVAL_CACHE": tmp_path / name, "TOY_LOG": tmp_path / f"{name}.log"}
        arguments = ["worker", "--no-nanny", "--nthreads", 1, *local]
        processes.append(start(*arguments, cwd=tmp_path, module="dask", TOY_PAUSE=0.3, **own))
    try:
        for worker in processes[1:]:
            assert any("Registered to" in line for line in worker.stdout)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_a_cluster_gives_the_same_numbers_also_when_a_worker_is_killed(
    cluster, toy_set, small_set, tmp_path, monkeypatch
):
    address, (first_worker, _) = cluster
    local = run(tmp_path / "local", *toy(toy_set))
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(tmp_path / "client"))
    log = tmp_path / "client.log"
    running = start(
        "run", "--out", "far", "--scheduler", address, *toy(toy_set), cwd=tmp_path, TOY_LOG=log
    )
    while not (tmp_path / "first.log").exists():
        assert running.poll() is None, running.stdout.read()
        time.sleep(0.01)
    first_worker.kill()
    far = finish(running, tmp_path / "far")
    assert far.rows == local.rows
    assert (tmp_path / "second.log").exists()
    assert not log.exists()
    assert "127.0.0.1" not in json.dumps(far.run)

    for seed in range(2):
        write_checkpoint(tmp_path / f"{seed}.ckpt", seed)
    on_cluster = sweep(tmp_path, small_set, "a", "--scheduler", address)
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(tmp_path / "alone"))
    assert on_cluster == sweep(tmp_path, small_set, "b")


def test_a_pattern_that_matches_nothing_is_an_error(tmp_path):
    done = attr_eval("sweep", "cvcl:runs/*.ckpt", cwd=tmp_path)
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert "0 files match runs/*.ckpt" in done.output


def test_a_resumed_sweep_refuses_other_images(tmp_path, capsys):
    rows = design(classes=["apple"], colors=["red", "blue", "green"], sizes=["small"])
    manifest = write_set(tmp_path / "set", rows)
    write_checkpoint(tmp_path / "step1.ckpt", 1)
    before = sweep(tmp_path, manifest, "out")[1]
    write_checkpoint(tmp_path / "step2.ckpt", 2)
    write_set(tmp_path / "set", rows[::-1])
    assert sweep(tmp_path, manifest, "out") == (2, before)
    assert "the files differ for apple" in capsys.readouterr().err
