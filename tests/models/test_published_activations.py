"""open_clip:ARCH@FILE, where ARCH leaves open how the weights were trained."""

import json
import shutil

import open_clip
import pytest
import torch
from checkpoints import write_open_clip_folder
from embedding import PROMPTS, added, distance, image_rows, pictures, run_python, text_rows

from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.models.kinds import open_clip as kind
from attr_eval.models.model import locate


def in_hub_cache(folder, repo):
    path = folder / f"models--{repo.replace('/', '--')}/snapshots/0/weights"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"weights")
    return path


def uses_quick_gelu(model):
    return json.loads(model.files.config[0].read_text()).get("quick_gelu", False)


@pytest.mark.parametrize("architecture", ["RN50", "ViT-B-32", "ViT-B-32-quickgelu"])
def test_a_published_file_gets_the_activation_in_open_clips_table(tmp_path, architecture):
    plain = architecture.removesuffix("-quickgelu")
    for tag in open_clip.list_pretrained_tags_by_model(plain)[:6]:
        published = open_clip.get_pretrained_cfg(plain, tag)
        repo = published["hf_hub"].rstrip("/")
        model = added(f"open_clip:{architecture}@{in_hub_cache(tmp_path, repo)}")
        assert uses_quick_gelu(model) == published.get("quick_gelu", False)
        assert repo in model.notes[0]


def test_a_published_file_is_known_by_the_checksum_in_its_address(tmp_path, monkeypatch):
    (tmp_path / "renamed.pt").touch()
    monkeypatch.setattr(kind, "digests_of", lambda spec, paths: ["455df137" + "0" * 24])
    model = added(f"open_clip:RN50@{tmp_path}/renamed.pt")
    assert uses_quick_gelu(model)
    assert "yfcc15m" in model.notes[0]


@pytest.mark.parametrize(
    ("architecture", "said"),
    [("RN50", "and GELU. If .* RN50-quickgelu@"), ("RN50-quickgelu", "and QuickGELU. If .* RN50@")],
)
def test_any_other_file_says_which_was_used_without_torch(tmp_path, architecture, said):
    (tmp_path / "a.pt").touch()
    run_python(f"""
import re, sys
from attr_eval.models.catalog import parse_model
from attr_eval.models.model import locate
[note] = locate(parse_model("mine", {f"open_clip:{architecture}@{tmp_path}/a.pt"!r})).notes
assert re.search({said!r}, note), note
assert "torch" not in sys.modules
""")


def test_a_published_file_gets_its_own_preprocessing(tmp_path, monkeypatch):
    """A tiny model stands under the name of the one ViT-L/14 that has Inception's mean."""
    tiny = write_open_clip_folder(tmp_path / "tiny")
    settings = json.loads((tiny / "open_clip_config.json").read_text())["model_cfg"]
    (config := tmp_path / "ViT-L-14.json").write_text(json.dumps(settings))
    monkeypatch.setattr(kind, "_registered_config", lambda architecture: config)
    path = in_hub_cache(tmp_path, "laion/CLIP-ViT-L-14-laion2B-s32B-b82K")
    shutil.copy(tiny / "open_clip_model.safetensors", path)
    reference = open_clip.create_model(f"local-dir:{tiny}").eval()
    transform = open_clip.image_transform(32, is_train=False, mean=[0.5] * 3, std=[0.5] * 3)
    expected = reference.encode_image(torch.stack(list(map(transform, pictures(2)))))
    assert distance(image_rows(added(f"open_clip:ViT-L-14@{path}"), pictures(2)), expected) < 1e-5


@pytest.mark.weights
def test_a_copy_of_openais_weights_reads_text_as_clip_does(tmp_path):
    clip = locate(BUILTIN_MODELS["clip"])
    copy = added(f"open_clip:RN50@{shutil.copy(clip.files.weights[0], tmp_path / 'mine.pt')}")
    assert distance(text_rows(copy, PROMPTS), text_rows(clip, PROMPTS)) < 1e-6
