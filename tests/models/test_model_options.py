import pickle
import random
from pathlib import Path

import PIL
import pytest
import torch
import torchvision

from attr_eval.errors import ModelError, OptionError
from attr_eval.machine.devices import check_accelerator, usable_devices
from attr_eval.models.catalog import BUILTIN_MODELS, choose_models, parse_model
from attr_eval.models.model import is_present, locate, reads_text
from attr_eval.models.vocabulary import words_of


@pytest.fixture(autouse=True)
def in_a_folder_with_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("last.ckpt").write_bytes(b"weights")


def test_the_six_come_first_and_others_only_when_asked_for():
    six = ["cvcl", "dino_infant", "dino_imagenet", "clip", "siglip", "resnext"]
    assert list(choose_models([], [])) == six
    models = choose_models(["cvcl_seed_1", "mön & <b>=dino:last.ckpt"], ["cvcl_seed_2=last.ckpt"])
    assert list(models) == [*six, "cvcl_seed_1", "mön & <b>", "cvcl_seed_2"]
    assert [name for name, spec in models.items() if spec.custom_weights] == ["cvcl_seed_2"]
    assert pickle.loads(pickle.dumps(models)) == models


def test_three_of_the_six_read_text():
    readers = [name for name, spec in choose_models([], []).items() if reads_text(spec)]
    assert readers == ["cvcl", "clip", "siglip"]


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("cvcl:{here}/last.ckpt", "last.ckpt"),
        ("open_clip:ViT-B-32@{here}/last.ckpt", "ViT-B-32@last.ckpt"),
        ("open_clip:hf-hub:org/name", "org/name"),
        ("timm:resnet18.a1_in1k", "timm/resnet18.a1_in1k"),
        ("hf:org/name", "org/name"),
        ("hf:org/name@v1.0", "org/name@v1.0"),
    ],
)
def test_a_source_never_shows_a_folder(text, source, tmp_path):
    assert parse_model("mine", text.format(here=tmp_path)).source == source


def test_built_in_models_know_their_training_data_and_answer_to_their_hub_names():
    assert all(spec.training_data for spec in BUILTIN_MODELS.values())
    spec = parse_model("mine", "dino:eminorhan/dino_ego4d-200h_vitb14")
    assert (spec.filename, spec.training_data) == ("dino_ego4d-200h_vitb14.pth", "Ego4D, 200 hours")
    assert parse_model("mine", "cvcl:wkvong/cvcl_s_dino_vit_embedding").resize.shorter_side is None
    assert not reads_text(BUILTIN_MODELS["dinov3_babyview"])


def test_the_fingerprint_has_the_libraries_that_touch_a_number():
    libraries = locate(parse_model("mine", "dino:last.ckpt")).fingerprint["libraries"]
    for library in (torch, torchvision, PIL):
        assert library.__version__.partition("+")[0] in libraries


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    spec = parse_model("mine", "dino:last.ckpt")
    monkeypatch.chdir(tmp_path.parent)
    assert is_present(spec)


@pytest.mark.parametrize(
    ("added", "weights", "message"),
    [
        (["clip=hf:org/name"], [], "one of the paper's models"),
        (["a=hf:org/one", "a=hf:org/two"], [], "twice"),
        (["mine"], [], "NAME=KIND:WHERE"),
        (["cvcl_seed_1=hf:org/name"], [], "a name of your own"),
        (["=hf:org/name"], [], "Cannot name"),
        (["a\nb=hf:org/name"], [], "control characters"),
        (["a=last.ckpt"], [], "KIND:WHERE"),
        (["a=tim:resnet18.a1_in1k"], [], "Did you mean 'timm'"),
        (["a=open_clip:last.ckpt"], [], "ARCH@PATH"),
        (["a=hf:last.ckpt"], [], "the folder"),
        (["a=python:module"], [], "package.module:factory"),
        (["a=cvcl:gone.ckpt"], [], "does not exist"),
        (["a=timm:runs/gone.pth"], [], "does not exist"),
        (["a=hf:./gone"], [], "does not exist"),
        (["a=timm:resnet18"], [], "resnet18.a1_in1k"),
        ([], ["clip"], "NAME=PATH"),
        ([], ["clips=last.ckpt"], "Did you mean 'clip'"),
        ([], ["clip=gone.pt"], "does not exist"),
        ([], ["clip=last.ckpt", "clip=last.ckpt"], "two paths"),
    ],
)
def test_a_bad_option_says_what_to_write(added, weights, message):
    with pytest.raises((OptionError, ModelError), match=message):
        choose_models(added, weights)


def test_any_text_gives_a_model_or_a_plain_error():
    pieces = ["hf:", "timm:", "open_clip:", "dino:", "@", "/", "~", ".", "a", "\0", "é" * 200, ":"]
    draw = random.Random(0)
    refused = 0
    for _ in range(2000):
        try:
            parse_model("mine", "".join(draw.choices(pieces, k=draw.randint(1, 5))))
        except OptionError, ModelError:
            refused += 1
    assert 0 < refused < 2000


def test_a_misspelled_architecture_is_refused_before_any_loading():
    with pytest.raises(ModelError, match="Did you mean 'ViT-B-32'"):
        locate(parse_model("mine", "open_clip:ViT-B32@last.ckpt"))


def test_an_unknown_precision_is_refused():
    with pytest.raises(OptionError, match="Unknown precision"):
        locate(BUILTIN_MODELS["clip"], "int4")


@pytest.mark.parametrize("text", ["gpu", "cuda:", "cuda:x", "CPU", "cpu:0", ""])
def test_an_unknown_accelerator_is_refused(text):
    with pytest.raises(OptionError, match="Choose auto"):
        check_accelerator(text)


def test_devices_are_those_that_pytorch_finds(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert usable_devices("auto") == ["cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert usable_devices("auto") == usable_devices("cuda") == ["cuda:0", "cuda:1"]
    assert usable_devices("cuda:1") == ["cuda:1"]
    assert usable_devices("cpu") == ["cpu"]
    for absent in ("cuda:2", "mps"):
        with pytest.raises(OptionError, match=f"no {absent} device"):
            usable_devices(absent)


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("Red  Apple", ["red", "apple"]),
        ("it's a t-shirt.", ["it", "'s", "a", "t", "-", "shirt", "."]),
        ("don't", ["do", "n't"]),
    ],
)
def test_prompts_split_as_the_transcripts_do(prompt, words):
    assert words_of(prompt) == words
