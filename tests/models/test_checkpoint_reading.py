"""Files as training leaves them, files that are wrong, and files that change."""

import collections
import functools
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from checkpoints import random_resnet
from embedding import added, distance, image_rows, pictures
from safetensors.torch import save_file

from attr_eval.errors import ModelError
from attr_eval.models.checkpoint import read_checkpoint

IMAGES = pictures(1)


@functools.cache
def weights(seed=0):
    """Numbers that half precision holds exactly."""
    torch.manual_seed(seed)
    tensors = timm.create_model("test_efficientnet").bfloat16().half().bfloat16().state_dict()
    return {name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}


def model_in(path):
    return added(f"timm:test_efficientnet@{path}")


def saved(content, path):
    torch.save(content, path)
    return path


def save_as_before_1_6(content, path):
    torch.save(content, path, _use_new_zipfile_serialization=False)


def prefixed(prefix, tensors):
    return {prefix + name: tensor for name, tensor in tensors.items()}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return image_rows(model_in(saved(weights(), tmp_path_factory.mktemp("plain") / "a.pt")), IMAGES)


LAYOUTS = {
    "distributed": lambda t: prefixed("module.", t),
    "compiled": lambda t: prefixed("_orig_mod.module.", t),
    "partly compiled": lambda t: {k.replace("blocks.", "blocks._orig_mod."): t[k] for k in t},
    "wrapped": lambda t: {"state_dict": t, "best": np.float64(0.5), "out": Path("runs")},
    "with a defaultdict": lambda t: {"model": t, "log": collections.defaultdict(list, loss=[1])},
    "lightning": lambda t: {"state_dict": prefixed("model.", t) | {"loss.weight": torch.ones(3)}},
    "lightning, compiled": lambda t: {"state_dict": prefixed("model._orig_mod.", t)},
    "parameters": lambda t: {k: torch.nn.Parameter(v, requires_grad=False) for k, v in t.items()},
    "averaged by timm": lambda t: {"state_dict": weights(seed=1), "state_dict_ema": t},
    "averaged by DeiT": lambda t: {"model": weights(seed=1), "model_ema": t},
    "not averaged": lambda t: {"model": t, "model_ema": None},
    "half": lambda t: {k: v.half() if v.is_floating_point() else v for k, v in t.items()},
    "bfloat16": lambda t: {k: v.bfloat16() if v.is_floating_point() else v for k, v in t.items()},
    "without counters": lambda t: {k: v for k, v in t.items() if "num_batches" not in k},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("save", [torch.save, save_as_before_1_6], ids=["zip", "legacy"])
def test_checkpoints_load_as_training_leaves_them(tmp_path, layout, save, expected):
    save(layout(weights()), tmp_path / "a.pt")
    assert distance(image_rows(model_in(tmp_path / "a.pt"), IMAGES), expected) < 1e-5


def test_the_legacy_format_keeps_views_and_types(tmp_path):
    whole = torch.arange(24.0)
    content = {
        "transposed": whole[4:].reshape(4, 5).T,
        "strided": whole[1::3],
        "empty": torch.empty(0, 2),
        "scalar": torch.tensor(7),
        "flags": torch.tensor([True, False]),
    }
    save_as_before_1_6(content, tmp_path / "a.pt")
    torch.testing.assert_close(read_checkpoint(tmp_path / "a.pt"), content, rtol=0, atol=0)
    written = (tmp_path / "a.pt").read_bytes()
    for length in range(1, len(written), 7):
        (tmp_path / "cut.pt").write_bytes(written[:length])
        with pytest.raises(ModelError, match="cut short"):
            read_checkpoint(tmp_path / "cut.pt")


def test_a_second_network_beside_lightnings_is_named(tmp_path):
    tensors = prefixed("model.", weights()) | {"teacher.bn1.bias": torch.ones(3)}
    with pytest.raises(ModelError, match=r"1 extra: teacher\.bn1\.bias"):
        image_rows(model_in(saved({"state_dict": tensors}, tmp_path / "a.pt")), IMAGES)


def test_the_format_is_told_by_content(tmp_path, expected):
    save_file(weights(), tmp_path / "a.ckpt")
    saved(weights(), tmp_path / "b.safetensors")
    for name in ("a.ckpt", "b.safetensors"):
        assert distance(image_rows(model_in(tmp_path / name), IMAGES), expected) < 1e-5


def test_missing_extra_and_misshapen_tensors_are_named(tmp_path):
    tensors = weights() | {"stray.bias": torch.ones(1), "bn1.bias": torch.ones(3)}
    del tensors["conv_stem.weight"]
    with pytest.raises(ModelError) as raised:
        image_rows(model_in(saved(tensors, tmp_path / "a.pt")), IMAGES)
    assert "1 missing: conv_stem.weight" in str(raised.value)
    assert "1 extra: stray.bias" in str(raised.value)
    assert "1 misshapen: bn1.bias is [3]" in str(raised.value)


def test_a_lost_block_is_not_taken_for_a_smaller_network(tmp_path):
    tensors = random_resnet("resnet18", outputs=0).state_dict()
    path = saved({k: v for k, v in tensors.items() if "layer3.1" not in k}, tmp_path / "a.pt")
    with pytest.raises(ModelError, match=r"missing: layer3\.1\."):
        image_rows(added(f"dino:{path}"), IMAGES)


@pytest.mark.parametrize(
    ("kind", "message"), [("dino", "none of the backbones"), ("cvcl", "not in CVCL's layout")]
)
def test_another_architecture_is_refused(tmp_path, kind, message):
    with pytest.raises(ModelError, match=message):
        image_rows(added(f"{kind}:{saved(weights(), tmp_path / 'a.pt')}"), IMAGES)


def cut(save):
    def write(path):
        save(weights(), path)
        path.write_bytes(path.read_bytes()[:100_000])

    return write


def write_torchscript(path):
    """PyTorch no longer writes these. They are told from checkpoints by the second record."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
        archive.writestr("model/constants.pkl", pickle.dumps(()))


BAD_FILES = {
    "cut zip": (cut(torch.save), "cut short"),
    "cut safetensors": (cut(save_file), "cut short"),
    "empty": (Path.touch, "neither a PyTorch"),
    "web page": (lambda path: path.write_text("<html>Sign in</html>"), "neither a PyTorch"),
    "pointer": (
        lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0"),
        "git lfs pull",
    ),
    "whole module": (lambda path: torch.save(torch.nn.Linear(1, 1), path), "no state dict"),
    "program": (write_torchscript, "TorchScript"),
    "cut legacy": (cut(save_as_before_1_6), "cut short"),
    "other pickle": (lambda path: path.write_bytes(pickle.dumps({})), "did not write"),
}


@pytest.mark.parametrize(("write", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_gets_one_message_without_its_folder(tmp_path, write, message):
    write(tmp_path / "a.pt")
    with pytest.raises(ModelError, match=message) as raised:
        image_rows(model_in(tmp_path / "a.pt"), IMAGES)
    assert str(tmp_path) not in str(raised.value)


class Calls:
    def __init__(self, function, *arguments):
        self.call = (function, arguments)

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "payload",
    [
        lambda target: Calls(open, target, "w"),
        lambda target: Calls(exec, f"open({target!r}, 'w').close()"),
        lambda target: Calls(os.mkdir, target),
    ],
    ids=["open", "exec", "mkdir"],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_pickle_that_would_write_a_file_writes_none(tmp_path, payload, zipped, expected):
    target, path = tmp_path / "written", tmp_path / "a.pt"
    content = {"state_dict": weights(), "extra": payload(str(target))}
    torch.save(content, path, _use_new_zipfile_serialization=zipped)
    try:
        outcome = distance(image_rows(model_in(path), IMAGES), expected) < 1e-5
    except ModelError as error:
        outcome = "without running its code" in str(error)
    assert outcome
    assert not target.exists()
    torch.load(path, weights_only=False)
    assert target.exists()  # So the file was a real test.


def test_the_key_follows_content_and_not_the_name(tmp_path):
    path = saved(weights(), tmp_path / "last.pt")
    key = model_in(path).key
    assert model_in(shutil.copy(path, tmp_path / "copy.bin")).key == key
    assert added(f"timm:test_efficientnet@{path}", "bf16").key != key
    assert model_in(saved(weights(seed=1), path)).key != key


def test_a_file_overwritten_before_loading_is_refused(tmp_path):
    model = model_in(saved(weights(), tmp_path / "last.pt"))
    saved(weights(seed=1), tmp_path / "last.pt")
    with pytest.raises(ModelError, match="changed during the run"):
        image_rows(model, IMAGES)


def test_a_file_overwritten_after_loading_changes_nothing(tmp_path, expected):
    save_file(weights(), tmp_path / "last")
    save_file(weights(seed=1), tmp_path / "next")
    encoder = model_in(tmp_path / "last").load("cpu")
    list(encoder.embed_images(IMAGES))
    with (tmp_path / "last").open("r+b") as file:
        file.write((tmp_path / "next").read_bytes())
    assert distance(next(encoder.embed_images(IMAGES)), expected) < 1e-5
