import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from embedding import ROOT, added, image_rows, layer_rows, pictures, text_rows
from PIL import Image

from attr_eval.errors import ModelError
from attr_eval.models.catalog import parse_model, spec_of_object
from attr_eval.models.model import locate, reads_text


def model_of(encode_images, **more):
    return locate(spec_of_object(SimpleNamespace(encode_images=encode_images, **more), "mine"))


def ones(items):
    return np.ones((len(items), 2))


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_the_example_matches_images_to_their_color_words(monkeypatch):
    monkeypatch.chdir(ROOT)
    model = added("python:examples.color_histogram:build")
    colors = ["red", "green", "blue", "yellow"]
    images = image_rows(model, [Image.new("RGB", (8, 8), color) for color in colors])
    prompts = text_rows(model, [f"a {color} ball" for color in colors])
    assert (images @ prompts.T).argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert text_rows(model, ["no such word"]).any()
    assert reads_text(model.spec)
    assert model.key


def test_a_factory_in_the_current_folder_is_called_once_in_each_run(tmp_path, monkeypatch):
    (tmp_path / "counted_factory.py").write_text(
        "calls = []\n"
        "class Encoder:\n"
        "    def encode_images(self, images): return [[1, 2]] * len(images)\n"
        "def build(): calls.append(1); return Encoder()\n"
    )
    monkeypatch.chdir(tmp_path)
    spec = parse_model("mine", "python:counted_factory:build")
    assert not reads_text(spec)
    assert image_rows(locate(spec), pictures(1)).tolist() == [[1, 2]]
    assert sys.modules["counted_factory"].calls == [1]
    again = parse_model("mine", "python:counted_factory:build")
    assert not reads_text(again)
    assert sys.modules["counted_factory"].calls == [1, 1]
    # As a cluster's worker gets it: the same within a run, and without what the factory made.
    assert pickle.loads(pickle.dumps(spec)) == spec != again
    assert b"Encoder" not in pickle.dumps(spec)


def test_a_factory_is_given_its_checkpoint_whose_content_is_in_the_key(tmp_path, monkeypatch):
    (tmp_path / "loading_factory.py").write_text(
        "class Encoder:\n"
        "    fingerprint = 'the same for all'\n"
        "    def __init__(self, path): self.row = [int(path.read_text())]\n"
        "    def encode_images(self, images): return [self.row] * len(images)\n"
    )
    monkeypatch.chdir(tmp_path)
    keys = set()
    for step in (1, 2):
        (tmp_path / "last.txt").write_text(str(step))
        model = added(f"python:loading_factory:Encoder@{tmp_path}/last.txt")
        assert image_rows(model, pictures(1)).tolist() == [[step]]
        keys.add(model.key)
    assert len(keys) == 2
    assert model.spec.source == "loading_factory:Encoder@last.txt"


def test_an_encoder_may_name_its_layers():
    def encode_layers(images):
        return {"late": 2 * ones(images), "early": ones(images)[:, :1], "output": ones(images)}

    assert model_of(ones).load("cpu").layers == []
    model = model_of(ones, layers=["early", "late"], encode_layers=encode_layers)
    rows = layer_rows(model, pictures(33))
    assert {name: block.sum() for name, block in rows.items()} == {"early": 33, "late": 132, "": 66}
    for names, message in [(["gone"], "the keys gone, output"), (["output"], "different names")]:
        with pytest.raises(ModelError, match=message):
            layer_rows(model_of(ones, layers=names, encode_layers=encode_layers), pictures(1))


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("no_such_module:build", "cannot be found"),
        ("json:no_such_function", "cannot be found"),
        ("json:loads", "failed"),
        ("builtins:dict", "no method encode_images"),
    ],
)
def test_a_bad_factory_is_explained(where, message):
    with pytest.raises(ModelError, match=message):
        added(f"python:{where}")


def test_rows_keep_their_order_even_from_a_reused_buffer():
    buffer = np.zeros((100, 3), dtype=np.float32)

    def corners(images):
        buffer[: len(images)] = [image.getpixel((0, 0)) for image in images]
        return buffer[: len(images)]

    images = pictures(70)
    expected = [list(image.getpixel((0, 0))) for image in images]
    assert image_rows(model_of(corners), images).tolist() == expected


def test_large_photos_come_a_few_at_a_time():
    batches = []
    model = model_of(lambda images: batches.append(len(images)) or ones(images))
    image_rows(model, [Image.new("RGB", (4000, 3000))] * 9)
    assert batches == [4, 4, 1]


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda images: ones(images)[1:], r"shape \(31, 2\) for 32 items"),
        (lambda images: np.ones(len(images)), r"shape \(32,\)"),
        (lambda images: np.ones((len(images), 0)), "shape"),
        (lambda images: np.ones((len(images), len(images))), "rows of 8 numbers, after rows of 32"),
        (lambda images: None, "no array of numbers"),
        (lambda images: [["1"]] * len(images), "no array of numbers"),
        (lambda images: torch.ones(len(images), 2, requires_grad=True), r"\.detach\(\)"),
        (lambda images: 1 / 0, "ZeroDivisionError"),
        (lambda images: sys.exit(3), "SystemExit"),
        (lambda images: (ROOT / "no_such_file").read_text(), "directory: 'no_such_file'"),
    ],
)
def test_a_faulty_encoder_is_explained(encode, message):
    with pytest.raises(ModelError, match=message):
        image_rows(model_of(encode), pictures(40))


def test_only_a_fingerprint_gives_a_key_and_it_is_read_each_time():
    encoder = SimpleNamespace(encode_images=ones)
    spec = spec_of_object(encoder, "mine")
    assert locate(spec).key is None
    encoder.fingerprint = "step 1"
    first = locate(spec)
    assert first.key == model_of(ones, fingerprint="step 1").key
    encoder.fingerprint = "step 2"
    assert locate(spec).key not in {None, first.key}
    with pytest.raises(ModelError, match="changed during the run"):
        first.load("cpu")
    with pytest.raises(ModelError, match="must be a string"):
        model_of(ones, fingerprint=2)
