"""What is stored is what the model gives now, for that input alone."""

import errno
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
import toys
from checkpoints import write_open_clip_folder
from distributed import LocalCluster
from embedding import PROMPTS, added, distance, pictures, run_python

from attr_eval.cli import main
from attr_eval.embeddings import blocks, keys, pool
from attr_eval.embeddings.embedder import Embedder
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import InvalidMeasurement, ModelError, NotMeasurable, OptionError
from attr_eval.models import runner
from attr_eval.models.catalog import spec_of_object
from attr_eval.models.encoder import Runtime
from attr_eval.models.model import locate
from attr_eval.stimuli import pixels
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import read_digest

pytestmark = pytest.mark.usefixtures("empty_cache")

LABELS = [{**labels, "id": n} for n, labels in enumerate(toys.design(classes=["apple"]))]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}
STAGES = ["stage1", "stage2", "stage3", "stage4"]


def saved(folder, images):
    paths = [folder / f"{number}.png" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return [LabelledImage(path.name, str(path), read_digest(path), {}) for path in paths]


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("toys"), list(map(toys.picture_of, LABELS)))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("photos"), pictures(12))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_open_clip_folder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def new_run(tmp_path):
    """Makes an embedder in a run of its own, unless `scratch` names one to join."""
    numbers = itertools.count()

    def make(model, scratch=None, **options):
        model = added(model) if isinstance(model, str) else locate(spec_of_object(model, "mine"))
        folder = tmp_path / (scratch or f"run{next(numbers)}")
        return Embedder(model, DevicePool(scratch=folder, **options))

    return make


def sees(color):
    return toys.Sees("one fingerprint", color=color, size=1, id=1)


def assert_right(rows, encoder, labels=LABELS):
    assert distance(rows, unit(np.array(list(map(encoder.vector, labels))))) < 1e-6


def test_the_order_of_the_images_says_nothing_about_their_labels(new_run, images):
    encoder, seen = toys.Sees(color=1, id=1), []
    encoder.vector = lambda labels: seen.append(labels["color"]) or toys.direction(labels["id"])
    assert_right(new_run(encoder).images(images), toys.Sees(id=1))
    same = [one == other for one, other in itertools.pairwise(seen[toys.CHECKED :])]
    # By chance, 11 of the other 107 images have the color. In the manifest's order, 93% would.
    assert len(same) == 107
    assert np.mean(same) < 0.25


@pytest.mark.parametrize("fingerprint", [None, "stated"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows, call: rows - rows.mean(axis=0),
        lambda rows, call: rows + toys.direction(call),
        lambda rows, call: rows + [toys.direction(place) for place in range(len(rows))],
        lambda rows, call: rows * (np.random.default_rng(call).random(rows.shape) > 0.1),
        lambda rows, call: 1e3 + rows - rows.mean(axis=0),
    ],
    ids=["batch norm", "call count", "place in the batch", "dropout", "beside a large constant"],
)
def test_rows_that_depend_on_more_than_their_input_are_refused(
    new_run, images, tmp_path, spoil, fingerprint
):
    honest, encoder, calls = sees(1), toys.Sees(fingerprint), itertools.count()
    encoder.encode_images = lambda images: spoil(honest.encode_images(images), next(calls))
    encoder.encode_texts = lambda prompts: spoil(honest.encode_texts(prompts), next(calls))
    embedder = new_run(encoder)
    with pytest.raises(InvalidMeasurement, match="evaluation mode"):
        embedder.images(images)
    with pytest.raises(InvalidMeasurement, match="evaluation mode"):
        embedder.prompts([f"{color} apple" for color in toys.COLORS])
    assert not list(tmp_path.rglob("*.npz"))
    assert embedder.runtime() is None


def test_the_rounding_of_half_precision_is_no_fault(new_run, images):
    honest, encoder, noise = sees(1), sees(1), np.random.default_rng(0)
    encoder.encode_images = lambda images: noise.normal(honest.encode_images(images), 0.01)
    assert len(new_run(encoder).images(images)) == len(images)


def test_new_weights_under_an_old_fingerprint_give_new_rows(new_run, images):
    for color, seen in [(1, 108 + 8), (1, 4), (1.001, 108 + 8), (1, 4)]:
        encoder = sees(color)
        assert_right(new_run(encoder).images(images), encoder)
        assert encoder.images_seen == seen


def test_also_when_the_runs_had_no_image_in_common(new_run, images):
    new_run(sees(1)).images(images[:5])
    new_run(sees(2)).images(images[5:])
    assert_right(new_run(sees(2)).images(images), sees(2))


def test_a_new_text_encoder_under_an_old_fingerprint_gives_new_rows(new_run):
    before, encoder = new_run(sees(1)).prompts(PROMPTS), sees(1)
    encoder.encode_texts = lambda prompts: -sees(1).encode_texts(prompts)
    assert np.array_equal(new_run(encoder).prompts(PROMPTS), -before)


def test_the_workers_of_a_run_all_get_the_new_rows_or_an_error(new_run, images):
    new_run(sees(1)).images(images)
    for seen in (108 + 8, 4):
        encoder = sees(2)
        assert_right(new_run(encoder, "shared").images(images), encoder)
        assert encoder.images_seen == seen
    with pytest.raises(InvalidMeasurement, match="same weights in every process"):
        new_run(sees(3), "shared").images(images)


def test_a_cluster_notices_new_weights_and_gives_layers(new_run, images, photos, tiny, monkeypatch):
    weights = "python:toys:as_the_environment_says"
    alone = new_run(f"open_clip:{tiny}", accelerator="cpu")
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as workers:
        for color in (1, 2):
            monkeypatch.setenv("TOY_COLOR", str(color))
            far = new_run(weights, scheduler=workers.scheduler_address)
            assert_right(far.images(images), sees(color))
        far = new_run(f"open_clip:{tiny}", scheduler=workers.scheduler_address)
        padded = [photo._replace(padded=True) for photo in photos]
        rows = far.images(padded, "stage2")
    assert far.runtime().name == alone.runtime().name == "pytorch"
    main(["cache", "--prune"])
    assert distance(rows, alone.images(padded, "stage2")) < 1e-5


def test_the_workers_of_a_machine_spread_over_its_gpus():
    code = (
        "from attr_eval.embeddings import cluster\n"
        "cluster.usable_devices = lambda accelerator: ['cuda:0', 'cuda:1']\n"
        "print(cluster.worker_device('cuda'), cluster.worker_device('cuda'), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    chosen = sorted(worker.stdout.readline().split() for worker in workers)
    for worker in workers:
        worker.communicate("\n")
    assert chosen == [["cuda:0"] * 2, ["cuda:0"] * 2, ["cuda:1"] * 2]


def test_a_padded_image_has_a_row_of_its_own(new_run, photos):
    class Shape:
        fingerprint = "shape"

        def encode_images(self, images):
            return [image.size for image in images]

    both = [photos[0], photos[0]._replace(padded=True)]
    assert distance(new_run(Shape()).images(both), unit(np.array([[90, 60], [90, 90]]))) < 1e-6


def test_keys_hold_the_device_and_the_versions(tiny, monkeypatch):
    model = added(f"open_clip:{tiny}")
    found = [keys.model_key(model, kind) for kind in ("cpu", "cuda", "mps")]
    monkeypatch.setattr(keys, "version", lambda name: "another")
    found.append(keys.model_key(model, "cpu"))
    monkeypatch.setattr(pixels, "DECODER_VERSION", 0)
    found.append(keys.model_key(model, "cpu"))
    assert len(set(found)) == 5


def test_a_gpu_that_appears_is_not_served_the_cpus_rows(new_run, photos, tiny, monkeypatch):
    monkeypatch.setattr(pool, "usable_devices", lambda accelerator: ["cpu"])
    new_run(f"open_clip:{tiny}").images(photos[:4])
    monkeypatch.setattr(pool, "usable_devices", lambda accelerator: ["cuda:0"])
    with pytest.raises(ModelError, match=r"now finds cuda\. Run again"):
        new_run(f"open_clip:{tiny}").images(photos)
    assert new_run(f"open_clip:{tiny}").runtime() is None
    assert new_run(f"open_clip:{tiny}", accelerator="cpu").runtime().name == "pytorch"


def test_a_cached_run_knows_its_runtime_and_layers_without_torch(new_run, photos, tiny, tmp_path):
    new_run(f"open_clip:{tiny}").images(photos, "stage1")
    printed = run_python(
        "import pathlib, sys\n"
        "from attr_eval.embeddings.embedder import DevicePool, Embedder, LabelledImage\n"
        "from attr_eval.models.catalog import parse_model\n"
        "from attr_eval.models.model import locate\n"
        f"model = locate(parse_model('mine', {f'open_clip:{tiny}'!r}))\n"
        f"embedder = Embedder(model, DevicePool(scratch=pathlib.Path({str(tmp_path)!r})))\n"
        f"embedder.images({photos!r}), embedder.images({photos!r}, 'stage4')\n"
        "print(embedder.layers(), embedder.runtime().name, 'torch' in sys.modules)"
    )
    assert printed == f"{STAGES} pytorch False\n"


@pytest.mark.parametrize(
    ("repaying", "runtime"),
    [
        (12, Runtime(name="openvino")),
        (13, Runtime(name="pytorch", reason="there was too little work to repay a conversion")),
    ],
)
def test_layers_come_from_the_pass_that_gives_the_output(
    new_run, photos, tiny, monkeypatch, repaying, runtime
):
    monkeypatch.setattr(runner, "repaying_count", lambda module, sample: repaying)
    alone = new_run(f"open_clip:{tiny}", accelerator="cpu").images(photos)
    main(["cache", "--prune"])

    progress = []
    embedder = new_run(
        f"open_clip:{tiny}", accelerator="cpu", progress=lambda *step: progress.append(step)
    )
    embedder.expect(photos, [], layers=True)
    assert np.array_equal(embedder.images(photos), alone)
    assert (embedder.layers(), embedder.runtime()) == (STAGES, runtime)

    reference, _, transform = open_clip.create_model_and_transforms(f"local-dir:{tiny}")
    maps = reference.eval().visual.stem(torch.stack(list(map(transform, pictures(12)))))
    for number, name in enumerate(STAGES, start=1):
        maps = getattr(reference.visual, f"layer{number}")(maps)
        expected = unit(maps.mean((2, 3)).detach().numpy())
        assert distance(embedder.images(photos, name), expected) < 1e-4
    assert progress == [("mine layers", 0, 12), ("mine layers", 12, 12)]
    with pytest.raises(OptionError, match="Did you mean 'stage"):
        embedder.images(photos, "stage9")


def test_a_model_without_layers_keeps_its_other_rows(new_run, images):
    embedder = new_run(sees(1))
    embedder.expect(images, [], layers=True)
    with pytest.raises(NotMeasurable, match="mine has no layers"):
        embedder.layers()
    assert_right(embedder.images(images), sees(1))
    assert embedder.runtime() == Runtime(name="python")


def test_layers_that_fail_or_change_leave_the_output_right(new_run, images):
    def layered(inner):
        encoder = sees(1)
        encoder.layers = ["inner"]
        encoder.encode_layers = lambda images: {
            "inner": inner.encode_images(images),
            "output": encoder.encode_images(images),
        }
        return new_run(encoder)

    embedder = layered(toys.broken())
    embedder.expect(images, [], layers=True)
    assert_right(embedder.images(images), sees(1))
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        embedder.images(images, "inner")
    for color in (2, 3):
        assert_right(layered(sees(color)).images(images, "inner"), sees(color))


@pytest.mark.parametrize("failures", [1, 2])
def test_a_passing_read_error_loses_no_shard(new_run, images, monkeypatch, failures):
    new_run(sees(1)).images(images)
    errors, path_open = [OSError(errno.EIO, "The disk hiccups")] * failures, Path.open
    opened = itertools.count()

    def flaky(path, *arguments, **options):
        # A shard is opened for its keys, and then for its rows.
        if path.suffix == ".npz" and errors and next(opened) % 2 == failures % 2:
            raise errors.pop()
        return path_open(path, *arguments, **options)

    def read_bytes(path):
        with flaky(path, "rb") as file:
            return file.read()

    monkeypatch.setattr(Path, "open", flaky)
    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    encoder = sees(1)
    assert_right(new_run(encoder).images(images), encoder)
    assert (errors, encoder.images_seen) == ([], toys.CHECKED)


def test_pruning_during_a_run_costs_only_time(new_run, images, monkeypatch):
    monkeypatch.setattr(blocks, "SHARD_ROWS", 32)
    steps, replace = itertools.count(), Path.replace

    def pruned_first(partial, path):
        if path.suffix == ".npz" and next(steps) == 2:  # In the middle of the third write.
            main(["cache", "--prune"])
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", pruned_first)
    embedder = new_run(sees(1))
    assert_right(embedder.images(images), sees(1))
    main(["cache", "--prune"])
    assert_right(embedder.images(images), sees(1))
    assert embedder.runtime() == Runtime(name="python")
