"""The converted graph, the PyTorch path, and what both leave behind."""

import gc
import json
import random
import threading
import weakref
from collections.abc import Sequence
from unittest import mock

import numpy as np
import pytest
import torch
from checkpoints import write_open_clip_folder
from embedding import PROMPTS, added, distance, image_rows, pictures, run_python, text_rows

from attr_eval.errors import ModelError, OptionError, StimulusError
from attr_eval.machine.threads import map_in_threads
from attr_eval.models import graph, runner
from attr_eval.models.eager import Eager
from attr_eval.models.graph import Graph, converted_graph, repaying_count
from attr_eval.models.network import Call, Tower, WithLayers

pytestmark = pytest.mark.usefixtures("empty_cache")

MANY = pictures(50)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return f"open_clip:{write_open_clip_folder(tmp_path_factory.mktemp('tiny'))}"


@pytest.fixture(autouse=True)
def forty_items_repay_a_conversion(monkeypatch):
    """No real amount of work would, with so tiny a model."""
    monkeypatch.setattr(runner, "repaying_count", lambda module, sample: 40)


@pytest.fixture
def conversions(monkeypatch):
    calls, convert = [], graph._convert
    monkeypatch.setattr(graph, "_convert", lambda *args: calls.append(1) or convert(*args))
    return calls


def graph_files(cache):
    return {path.name: path for path in cache.glob("*/graphs/*/*")}


def test_few_images_use_pytorch_and_many_a_graph_that_is_kept(tiny, conversions, empty_cache):
    model = added(tiny)
    by_pytorch = image_rows(model, MANY[:20])
    assert not conversions
    by_graph = image_rows(model, MANY)
    assert distance(by_graph[:20], by_pytorch) < 1e-5
    assert graph_files(empty_cache)
    # A resumed run, with other neighbors, gives the very same numbers and converts nothing.
    assert np.array_equal(image_rows(model, MANY[::-7]), by_graph[::-7])
    assert len(conversions) == 1


def test_the_heavier_a_model_the_sooner_its_conversion_repays():
    def count(side):
        module = WithLayers(Tower(prepare=None, module=torch.nn.Conv2d(10, 10, 1, bias=False)))
        return repaying_count(module, torch.ones(10, side, side))

    # 100 weights, each multiplied and added once at every pixel.
    assert count(10) == pytest.approx((5e11 + 100 * 5e3) / (2 * 100 * 100))
    assert count(20) == pytest.approx(count(10) / 4)


def test_a_graph_need_not_be_kept(tiny, conversions, empty_cache):
    image_rows(added(tiny), MANY, keep_graph=False)
    assert conversions
    assert not graph_files(empty_cache)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("graph.bin", lambda content: content[: len(content) // 2]),
        ("graph.bin", lambda content: content[:-400] + bytes(400)),
        ("graph.xml", lambda content: content.replace(b'type="ReLU"', b'type="Abs"')),
        ("checksum", lambda content: b"\xff"),
    ],
    ids=["cut", "other weights", "other layers", "no checksum"],
)
def test_a_damaged_graph_is_converted_again(tiny, conversions, empty_cache, name, damage):
    before = image_rows(added(tiny), MANY)
    path = graph_files(empty_cache)[name]
    damaged = damage(path.read_bytes())
    assert damaged != path.read_bytes()
    path.write_bytes(damaged)
    for _ in range(2):
        assert np.array_equal(image_rows(added(tiny), MANY), before)
    assert len(conversions) == 2


def no_conversion(module, example):
    raise RuntimeError("no such operation")


def wrong_conversion(module, example, convert=graph._convert):
    return convert(Call(module, lambda module, x: tuple(map(torch.relu, module(x)))), example)


@pytest.mark.parametrize("convert", [no_conversion, wrong_conversion])
def test_pytorch_runs_what_does_not_convert(tiny, convert, monkeypatch, empty_cache, caplog):
    expected = image_rows(added(tiny), MANY[:8])
    monkeypatch.setattr(graph, "_convert", convert)
    encoder = added(tiny).load("cpu")
    rows = np.concatenate(list(encoder.embed_images(MANY)))
    assert len(rows) == len(MANY)
    assert encoder.runtime.name == "pytorch"
    assert "does not convert" in encoder.runtime.reason
    assert distance(rows[:8], expected) < 1e-5
    assert "PyTorch, which is slower" in caplog.text
    assert not graph_files(empty_cache)


def test_a_cache_that_cannot_be_written_costs_only_time(tiny, empty_cache, caplog):
    empty_cache.write_text("a file where the folder should be")
    assert len(image_rows(added(tiny), MANY)) == len(MANY)
    assert "PyTorch" not in caplog.text


def test_bf16_is_close_and_fp16_needs_a_gpu(tiny):
    exact = image_rows(added(tiny), MANY)
    assert distance(image_rows(added(tiny, "bf16"), MANY), exact) < 0.05
    lowered = text_rows(added(tiny, "bf16"), PROMPTS)
    assert 1e-4 < distance(lowered, text_rows(added(tiny), PROMPTS)) < 0.05
    with pytest.raises(OptionError, match="needs a GPU"):
        added(tiny, "fp16").load("cpu")


def test_prompts_alone_convert_nothing(tiny, conversions):
    assert len(text_rows(added(tiny), PROMPTS * 20)) == 100
    assert not conversions


class Photos(Sequence):
    """Counts what is decoded, and what of it is still in memory."""

    def __init__(self, count, unreadable=None):
        self.count, self.unreadable = count, unreadable
        self.asked, self.references, self.most_alive = [], [], 0

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if index == self.unreadable:
            raise StimulusError("cannot read it")
        image = MANY[index % len(MANY)].copy()
        self.asked.append(index)
        self.references.append(weakref.ref(image))
        alive = sum(reference() is not None for reference in list(self.references))
        self.most_alive = max(self.most_alive, alive)
        return image


def test_each_photo_is_decoded_once_and_soon_let_go(tiny):
    photos = Photos(200)
    rows = image_rows(added(tiny), photos)
    assert sorted(photos.asked) == list(range(200))
    assert photos.most_alive <= 16
    assert np.array_equal(rows[:50], rows[150:])


def test_an_unreadable_image_keeps_its_own_error_and_leaves_no_thread(tiny):
    threads = threading.active_count()
    with pytest.raises(StimulusError, match="cannot read it"):
        image_rows(added(tiny), Photos(200, unreadable=90))
    assert threading.active_count() == threads


def test_dropping_the_encoder_frees_the_weights(tiny):
    def count_modules():
        return sum(issubclass(type(thing), torch.nn.Conv2d) for thing in gc.get_objects())

    gc.collect()
    before = count_modules()
    encoder = added(tiny).load("cpu")
    list(encoder.embed_images(MANY))
    assert count_modules() > before
    del encoder
    assert count_modules() == before


def test_a_gpus_error_gets_advice_about_the_gpu(tiny):
    encoder = added(tiny).load("cuda:0")
    full = torch.OutOfMemoryError("CUDA out of memory.")
    with (
        mock.patch.object(runner, "Eager", side_effect=full),
        pytest.raises(ModelError, match=r"out of memory\)\. Check the GPU.*--accelerator cpu\.$"),
    ):
        list(encoder.embed_images(MANY))


def test_dropping_the_encoder_returns_gpu_memory(tiny):
    encoder = added(tiny).load("cuda:1")
    with mock.patch.object(torch.cuda, "empty_cache") as emptying:
        del encoder
    emptying.assert_called_once()


def test_a_training_loops_settings_neither_change_nor_matter(tiny):
    def settings():
        return (
            torch.get_rng_state().tolist(),
            random.getstate(),
            torch.get_num_threads(),
            list(
                map_in_threads(
                    lambda _: torch.get_num_threads(), ["in a new thread"], threads=1, depth=1
                )
            ),
            torch.is_grad_enabled(),
            torch.get_float32_matmul_precision(),
            torch.backends.cudnn.allow_tf32,
        )

    images, texts = image_rows(added(tiny), MANY[:4]), text_rows(added(tiny), PROMPTS)
    torch.set_num_threads(2)
    torch.set_float32_matmul_precision("medium")
    try:
        before = settings()
        with torch.autocast("cpu", torch.bfloat16), torch.inference_mode():
            assert distance(text_rows(added(tiny), PROMPTS), texts) < 1e-6
            assert distance(image_rows(added(tiny), MANY)[:4], images) < 1e-5
        assert settings() == before
    finally:
        torch.set_float32_matmul_precision("highest")


class SmallMemory(torch.nn.Module):
    def __init__(self, room):
        super().__init__()
        self.room, self.batches = room, []

    def forward(self, batch):
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
        if len(batch) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        self.batches.append(len(batch))
        return (batch * 2,)


def test_batches_shrink_until_they_fit_with_tf32_off():
    module, inputs = SmallMemory(room=3), list(torch.arange(10.0)[:, None])
    assert Eager(module, "cpu", "fp32", 8)(inputs)[0][:, 0].tolist() == list(range(0, 20, 2))
    assert module.batches == [2, 2, 2, 2, 2]
    with pytest.raises(ModelError, match="too little free memory"):
        Eager(SmallMemory(room=0), "cpu", "fp32", 8)(inputs)


def test_working_ahead_keeps_the_order_and_its_bound():
    draw = random.Random(0)
    for _ in range(30):
        count, depth, started = draw.randrange(40), draw.randrange(1, 9), []

        def square(number, started=started):
            started.append(number)
            return number**2

        results = []
        for result in map_in_threads(square, range(count), threads=draw.randint(1, 4), depth=depth):
            results.append(result)
            assert len(started) <= len(results) + depth
        assert results == [number**2 for number in range(count)]


WATCHED = """
import json, os, sys
sockets = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request"):
        sockets.append(event)
        raise OSError("stopped by the test")
sys.addaudithook(watch)
{steps}
import openvino_telemetry
left = [name for name in ("CI", "OPENVINO_TELEMETRY_OPTOUT") if name in os.environ]
print(json.dumps([openvino_telemetry.Telemetry().consent, sockets, left]))
"""
EMBED = """
from PIL import Image
from attr_eval.models.catalog import parse_model
from attr_eval.models.model import locate
from attr_eval.models import runner
runner.repaying_count = lambda module, sample: 40
encoder = locate(parse_model("mine", {text!r})).load("cpu")
list(encoder.embed_images([Image.new("RGB", (8, 8), "red")] * 50))
"""


def test_converting_sends_nothing_and_leaves_nothing(tiny, tmp_path, empty_cache):
    home = tmp_path / "home"
    home.mkdir()
    unset = dict.fromkeys(["CI", "TF_BUILD", "JENKINS_URL", "OPENVINO_TELEMETRY_OPTOUT"])
    code = WATCHED.format(steps=EMBED.format(text=tiny))
    printed = run_python(code, HOME=home, LOCALAPPDATA=home, HF_HUB_OFFLINE=None, **unset)
    assert graph_files(empty_cache)
    assert json.loads(printed) == [False, [], []]
    assert list(home.rglob("*")) == []


def test_a_graph_runs_once_alone_before_its_threads_start(monkeypatch):
    """First calls into OpenVINO from two threads at once can deadlock."""
    callers, infer = [], Graph._infer

    def watched(graph, inputs):
        callers.append(threading.current_thread())
        return infer(graph, inputs)

    monkeypatch.setattr(Graph, "_infer", watched)
    samples = [torch.ones(4), torch.arange(4.0)]
    module = WithLayers(Tower(prepare=None, module=torch.nn.Linear(4, 2)))
    converted_graph(module, samples, batch_size=1, precision="fp32", keep_in=None)
    assert [each is threading.current_thread() for each in callers] == [True, False, False]
