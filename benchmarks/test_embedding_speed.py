"""Files to embeddings, with both sides loaded and warmed up, and decoding counted."""

import random
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import peer
import pytest
import torch
from checkpoints import random_resnet
from PIL import Image
from stopwatch import python, seconds
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models import ResNet50_Weights

from attr_eval.embeddings.embedder import Embedder
from attr_eval.embeddings.files import LazyImages
from attr_eval.embeddings.pool import DevicePool
from attr_eval.machine.threads import usable_cores
from attr_eval.models.catalog import choose_models
from attr_eval.models.graph import converted_graph
from attr_eval.models.model import locate
from attr_eval.models.network import Tower, WithLayers
from attr_eval.stimuli.design import CLASSES
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.digests import read_digest

COUNT, FULL_SET = 128, 7236
# The four models that cannot be downloaded everywhere have these two backbones.
RANDOM_WEIGHTS = {"resnext": ("resnext50_32x4d", 1000), "dino_imagenet": ("resnet50", 0)}


@pytest.fixture(scope="module")
def paths(rendered):
    return random.Random(0).sample(sorted(rendered[0].rglob("*.png")), COUNT)


@pytest.fixture(scope="module")
def peak_gigaflops():
    """The fp32 rate of the fastest matrix multiplication at hand, on all cores."""
    layer, rows = (
        torch.nn.Linear(2048, 2048, bias=False),
        [torch.randn(1024, 2048)] * 16 * usable_cores(),
    )
    module = WithLayers(Tower(prepare=None, module=layer))
    graph = converted_graph(module, rows[:1], batch_size=1, precision="fp32", keep_in=None)
    ways = [lambda: list(graph.blocks(rows, 1)), lambda: [row @ layer.weight.data for row in rows]]
    fastest = min(seconds(way) for way in ways for _ in range(3))
    return len(rows) * 2 * 1024 * 2048 * 2048 / fastest / 1e9


def located(name, precision="fp32", weights=()):
    models = choose_models([f"dinov2=hf:{peer.DINOV2}"], weights)
    return locate(models[name], precision)


def warmed_up(model, paths):
    """The encoder as a full run has it, and the width of its rows."""
    encoder = model.load("cpu", keep_graph=False)
    encoder.expect(FULL_SET)
    width = embed(encoder, paths[:8]).shape[1]
    assert encoder.runtime.name == "openvino", encoder.runtime.reason
    return encoder, width


def both_sides(name, precision, folder, paths):
    weights = []
    if name in RANDOM_WEIGHTS:
        backbone = random_resnet(*RANDOM_WEIGHTS[name])
        torch.save(backbone.state_dict(), folder / "random.pth")
        weights = [f"{name}={folder / 'random.pth'}"]
        theirs, transform = peer.Tower(backbone), ResNet50_Weights.DEFAULT.transforms()
    else:
        theirs, transform, _ = getattr(peer, name)()
    ours, width = warmed_up(located(name, precision, weights), paths)
    peer.embed(theirs, peer.Files(paths[:4], transform), width, precision == "bf16")
    return ours, theirs, transform, width


@cache
def labelled(path):
    return LabelledImage(path.name, str(path), read_digest(path), {})


def embed(encoder, paths):
    return np.concatenate(list(encoder.embed_images(LazyImages(list(map(labelled, paths))))))


@pytest.mark.parametrize("name", ["clip", "siglip", "resnext", "dino_imagenet", "dinov2"])
def test_fp32(name, paths, peak_gigaflops, tmp_path, timed, record):
    """Either of its two rows meets the target."""
    ours, theirs, transform, width = both_sides(name, "fp32", tmp_path, paths)
    files = peer.Files(paths, transform)
    label = f"{name}{' (random weights)' * (name in RANDOM_WEIGHTS)}"
    taken = timed(lambda: embed(ours, paths))
    peers = seconds(lambda: peer.embed(theirs, files, width, autocast=False))
    record(f"{label}, fp32, against CLIP_benchmark", taken, peers, speedup=3)
    with FlopCounterMode(display=False) as counter:
        theirs.encode_image(files[0][0][None])
    at_peak = counter.get_total_flops() * COUNT / peak_gigaflops / 1e9
    what = f"{label}, or against a bare matrix multiplication at {peak_gigaflops:.0f} GFLOP/s"
    record(what, taken, at_peak, speedup=0.9)


@pytest.mark.parametrize("name", ["clip", "siglip"])
def test_layers(name, paths, tmp_path, timed, record):
    """From files to stored rows, read back."""
    model, paths = located(name), paths[: peer.BATCH_SIZE]
    encoder, _ = warmed_up(model, paths)
    assert encoder.layers
    # With no key, nothing is kept from one timing to the next.
    loaded = SimpleNamespace(**vars(model), key=None, load=lambda *_, **__: encoder)
    images = list(map(labelled, paths))

    def read(layers):
        pool = DevicePool(scratch=tmp_path / str(len(layers)), accelerator="cpu")
        embedder = Embedder(loaded, pool)
        embedder.expect(images, [], layers=bool(layers))
        return [embedder.images(images, layer) for layer in ["", *layers]]

    alone, taken = seconds(partial(read, [])), timed(partial(read, encoder.layers))
    record(f"{name}, all layers, against its output alone", taken, alone, at_most=1.3)
    hooks = seconds(peer.hooked_layers(name, paths))
    record(f"{name}, all layers, against forward hooks in a plain loop", taken, hooks, speedup=2)


LAYERS_OF_THE_FULL_SET = """
import itertools, pathlib, sys
from attr_eval.embeddings.embedder import DevicePool, Embedder, LabelledImage
from attr_eval.models import graph
from attr_eval.models.catalog import choose_models
from attr_eval.models.model import locate
from attr_eval.storage.digests import read_digest

def first_few_only(self, inputs, infer=graph.Graph._infer, calls=itertools.count(), last=[]):
    if next(calls) < 32:
        last[:] = infer(self, inputs)
    return [rows.copy() for rows in last]

graph.Graph._infer = first_few_only
folder, scratch = map(pathlib.Path, sys.argv[1:])
images = [LabelledImage(p.name, str(p), read_digest(p), {}) for p in folder.rglob("*.png")]
embedder = Embedder(locate(choose_models([], [])["siglip"]), DevicePool(scratch=scratch))
embedder.expect(images, [], layers=True)
rows = [embedder.images(images, layer) for layer in embedder.layers()]
"""


def test_memory_of_layers(rendered, tmp_path, record):
    """SigLIP has the most. Its passes would take ten minutes, so the later ones repeat a result."""
    usage = python("-c", LAYERS_OF_THE_FULL_SET, rendered[0], tmp_path, weigh=True)
    what = "siglip, memory of all layers of 7,236 images (most passes skipped)"
    record(what, usage.gigabytes, 4, at_most=1, unit="GB")


@pytest.mark.parametrize(("name", "target"), [("clip", 2), ("siglip", 1.5)])
def test_bf16(name, target, paths, tmp_path, timed, record):
    paths = paths[: peer.BATCH_SIZE]
    ours, theirs, transform, width = both_sides(name, "bf16", tmp_path, paths)
    taken = timed(lambda: embed(ours, paths))
    peers = seconds(lambda: peer.embed(theirs, peer.Files(paths, transform), width, autocast=True))
    record(f"{name}, bf16, against CLIP_benchmark's autocast", taken, peers, speedup=target)


def test_large_photos(paths, tmp_path, timed, record):
    ours, theirs, transform, width = both_sides("clip", "fp32", tmp_path, paths)
    grain = np.random.default_rng(0).integers(0, 24, (3000, 4000, 3), dtype=np.uint8)
    photo = np.asarray(Image.open(paths[0]).resize((4000, 3000))).clip(24) - grain
    Image.fromarray(photo).save(tmp_path / "photo.jpg", quality=90)
    photos = [tmp_path / "photo.jpg"] * 64
    taken = timed(lambda: embed(ours, photos))
    peers = seconds(lambda: peer.embed(theirs, peer.Files(photos, transform), width, False))
    record("clip, 64 photos of 12 megapixels, against CLIP_benchmark", taken, peers, speedup=0)


@pytest.mark.parametrize("name", ["clip", "siglip"])
def test_prompts(name, timed, record):
    prompts = [
        f"{word} {each}" for word in ("teal", "enormous", "wooden", "old") for each in CLASSES
    ]
    ours = located(name).load("cpu", keep_graph=False)
    ours.expect(len(prompts))
    list(ours.embed_texts(prompts[:8]))
    taken = timed(lambda: list(ours.embed_texts(prompts)))
    if name == "clip":
        model, _, tokenizer = peer.clip()
        encode, tokens = model.encode_text, tokenizer(prompts)
    else:
        encode, tokens = peer.siglip()[2].text_model, torch.ones(len(prompts), 64, dtype=torch.long)
    with torch.no_grad():
        plain = seconds(lambda: [encode(batch) for batch in tokens.split(64)])
    record(f"{name}, 268 prompts, against a plain PyTorch loop", taken, plain, speedup=0)
