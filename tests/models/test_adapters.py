"""LoRA adapters, against the model that peft itself merges."""

import json

import peft
import pytest
import torch
import transformers
from checkpoints import TINY_VISION, tiny_dual_encoder, write_hf_folder
from embedding import PROMPTS, added, distance, image_rows, pictures, text_rows
from safetensors.torch import load_file, save_file

from attr_eval.errors import ModelError

IMAGES = pictures(2)


def tuned(model, base, adapter, **settings):
    """Save the model and a random adapter, and return a folder with the two merged."""
    write_hf_folder(base, model)
    config = peft.LoraConfig(r=2, lora_alpha=6, target_modules=["v_proj"], **settings)
    adapted = peft.get_peft_model(type(model).from_pretrained(base), config)
    for weight in adapted.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight)
    adapted.save_pretrained(adapter)
    return write_hf_folder(base.with_name("merged"), adapted.merge_and_unload())


@pytest.mark.parametrize(
    ("adapter", "settings"),
    [
        ("base", {}),
        ("adapter", {"use_rslora": True}),
        ("adapter", {"use_dora": True, "modules_to_save": ["visual_projection"]}),
    ],
    ids=["beside the model", "alone", "DoRA with a whole layer"],
)
def test_an_adapter_gives_the_merged_models_embeddings(tmp_path, adapter, settings):
    plain = added(f"hf:{write_hf_folder(tmp_path / 'plain', tiny_dual_encoder('CLIP'))}")
    merged = tuned(tiny_dual_encoder("CLIP"), tmp_path / "base", tmp_path / adapter, **settings)
    model, merged = added(f"hf:{tmp_path / adapter}"), added(f"hf:{merged}")
    assert distance(image_rows(model, IMAGES), image_rows(merged, IMAGES)) < 1e-4
    assert distance(text_rows(model, PROMPTS), text_rows(merged, PROMPTS)) < 1e-4
    assert distance(image_rows(model, IMAGES), image_rows(plain, IMAGES)) > 0.01
    assert model.key != plain.key


def test_an_adapter_under_a_task_head(tmp_path):
    classifier = transformers.ViTForImageClassification(transformers.ViTConfig(**TINY_VISION))
    merged = tuned(classifier, tmp_path / "base", tmp_path / "a", modules_to_save=["classifier"])
    rows = image_rows(added(f"hf:{tmp_path / 'a'}"), IMAGES)
    assert distance(rows, image_rows(added(f"hf:{merged}"), IMAGES)) < 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"peft_type": "XLORA"}, "not a plain LoRA"),
        ({"base_model_name_or_path": "/no/such/folder"}, "base_model_name_or_path"),
        ({"target_modules": ["q_proj"]}, "adapter in a do not fit"),
        ({"r": 3}, "adapter in a do not fit"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(tmp_path, change, message):
    tuned(tiny_dual_encoder("CLIP"), tmp_path / "base", tmp_path / "a")
    file = tmp_path / "a/adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        image_rows(added(f"hf:{tmp_path / 'a'}"), IMAGES)


def test_the_key_follows_the_adapters_tensors(tmp_path):
    tuned(tiny_dual_encoder("CLIP"), tmp_path / "base", tmp_path / "a")
    before, file = added(f"hf:{tmp_path / 'a'}").key, tmp_path / "a/adapter_model.safetensors"
    save_file({name: 2 * tensor for name, tensor in load_file(file).items()}, file)
    assert added(f"hf:{tmp_path / 'a'}").key != before
