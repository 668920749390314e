"""CVCL, DINO and ResNeXt, on files in their own layouts, against forward passes written here."""

import numpy as np
import pytest
import torch
from checkpoints import VOCABULARY, random_resnet, write_cvcl_checkpoint, write_dino_checkpoint
from embedding import added, distance, image_rows, pictures, text_rows, with_weights
from PIL import Image
from safetensors.torch import save_file
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from torch.nn import functional
from torchvision.models import ResNeXt50_32X4D_Weights

from attr_eval.errors import ModelError

IMAGES = pictures(2, size=(96, 48))  # Twice as wide as high.


def normalized(images):
    pixels = (np.stack(images) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2)


def squeezed():
    return normalized([image.resize((224, 224), Image.BICUBIC) for image in IMAGES])


def cropped(side, method):
    box = (side - 112, side // 2 - 112, side + 112, side // 2 + 112)
    return normalized([image.resize((2 * side, side), method).crop(box) for image in IMAGES])


def test_cvcl_images_and_words(tmp_path):
    backbone = random_resnet()
    rows = np.random.default_rng(0).normal(size=(len(VOCABULARY), 512))
    model = with_weights("cvcl", write_cvcl_checkpoint(tmp_path / "a.ckpt", backbone, rows))
    assert distance(image_rows(model, IMAGES), backbone(squeezed())) < 1e-5

    red, apple, unknown = rows[VOCABULARY["red"]], rows[VOCABULARY["apple"]], rows[1]
    expected = np.stack([(red + apple) / 2, apple, (unknown + apple) / 2])
    assert distance(text_rows(model, ["red apple", "apple", "bumpy apple"]), expected) < 1e-6
    ability = model.load("cpu").text_ability
    assert (ability.refusal, ability.vocabulary) == ("", VOCABULARY)


def test_cvcl_with_another_text_encoder_still_embeds_images(tmp_path):
    backbone = random_resnet("resnet18", outputs=24)
    path = write_cvcl_checkpoint(tmp_path / "a.ckpt", backbone, text_encoder="lstm")
    model = added(f"cvcl:{path}")
    assert distance(image_rows(model, IMAGES), backbone(squeezed())) < 1e-5
    assert "lstm" in model.load("cpu").text_ability.refusal
    with pytest.raises(ModelError, match="only its prototype cases"):
        text_rows(model, ["apple"])
    with pytest.raises(ModelError, match="do not fit resnext50_32x4d"):
        image_rows(with_weights("cvcl", path), IMAGES)


def test_cvcl_with_the_spatial_layout_is_refused_by_name(tmp_path):
    backbone = nn.Sequential(nn.Conv2d(3, 8, 7), nn.Conv2d(8, 4, 1))
    model = added(f"cvcl:{write_cvcl_checkpoint(tmp_path / 'a.ckpt', backbone)}")
    with pytest.raises(ModelError, match=r"spatial layout.*python:"):
        image_rows(model, IMAGES)


def test_cvcl_word_rows_must_match_the_vocabulary(tmp_path):
    backbone = random_resnet("resnet18", outputs=24)
    path = write_cvcl_checkpoint(tmp_path / "a.ckpt", backbone, np.ones((5, 24)))
    with pytest.raises(ModelError, match=r"embedding.weight is \[5, 24\]"):
        text_rows(added(f"cvcl:{path}"), ["apple"])


def test_dino_infant_is_the_teachers_backbone(tmp_path):
    teacher = random_resnet(outputs=0)
    model = with_weights("dino_infant", write_dino_checkpoint(tmp_path / "a.pth", teacher))
    assert distance(image_rows(model, IMAGES), teacher(cropped(224, Image.BILINEAR))) < 1e-5


def test_dino_imagenet_is_a_bare_resnet50(tmp_path):
    backbone = random_resnet("resnet50", outputs=0)
    torch.save(backbone.state_dict(), tmp_path / "a.pth")
    rows = image_rows(with_weights("dino_imagenet", tmp_path / "a.pth"), IMAGES)
    assert distance(rows, backbone(cropped(256, Image.BICUBIC))) < 1e-5


def test_dino_in_the_format_from_before_zip_files(tmp_path):
    teacher = random_resnet("resnet18", outputs=0)
    path = write_dino_checkpoint(tmp_path / "a.pth", teacher, _use_new_zipfile_serialization=False)
    rows = image_rows(added(f"dino:{path}"), IMAGES)
    assert distance(rows, teacher(cropped(256, Image.BICUBIC))) < 1e-5


def test_resnext_gives_logits_with_torchvisions_preprocessing(tmp_path):
    classifier = random_resnet(outputs=1000)
    save_file(classifier.state_dict(), tmp_path / "model.safetensors")
    transform = ResNeXt50_32X4D_Weights.IMAGENET1K_V2.transforms()
    expected = classifier(torch.stack([transform(image) for image in IMAGES]))
    rows = image_rows(with_weights("resnext", tmp_path / "model.safetensors"), IMAGES)
    assert distance(rows, expected) < 1e-5


def dino_vit(weights, pixels, heads):
    """DINO's vision transformer, step by step."""

    def layer(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(name, x):
        return functional.layer_norm(x, x.shape[-1:], *layer(name), eps=1e-6)

    x = functional.conv2d(pixels, *layer("patch_embed.proj"), stride=32).flatten(2).mT
    x = torch.cat([weights["cls_token"].expand(len(x), -1, -1), x], dim=1) + weights["pos_embed"]
    for block in (f"blocks.{index}" for index in range(12)):
        qkv = functional.linear(norm(f"{block}.norm1", x), *layer(f"{block}.attn.qkv"))
        q, k, v = qkv.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v
        x = x + functional.linear(mixed.transpose(1, 2).flatten(2), *layer(f"{block}.attn.proj"))
        hidden = functional.linear(norm(f"{block}.norm2", x), *layer(f"{block}.mlp.fc1"))
        x = x + functional.linear(functional.gelu(hidden), *layer(f"{block}.mlp.fc2"))
    return norm("norm", x)[:, 0]


def test_vision_transformers_in_cvcl_and_dino(tmp_path):
    vit = VisionTransformer(patch_size=32, embed_dim=192, num_heads=3, num_classes=8)
    weights = vit.state_dict()
    model = added(f"cvcl:{write_cvcl_checkpoint(tmp_path / 'a.ckpt', vit)}")
    assert distance(image_rows(model, IMAGES), vit.head(dino_vit(weights, squeezed(), 3))) < 1e-5

    vit.head = nn.Identity()
    model = added(f"dino:{write_dino_checkpoint(tmp_path / 'a.pth', vit)}")
    expected = dino_vit(weights, cropped(256, Image.BICUBIC), 3)
    assert distance(image_rows(model, IMAGES), expected) < 1e-5


def as_mugs(tensors):
    heads = ["instance_head", "local_group_head", "group_head", "backbone.relation_blocks.0"]
    teacher = {f"backbone.{name}": tensor for name, tensor in tensors.items()}
    return {"teacher": teacher | {f"{head}.weight": torch.ones(2) for head in heads}}


def as_mae(tensors):
    decoder = ["mask_token", "decoder_pos_embed", "decoder_blocks.0.norm1.weight"]
    return {"model": tensors | dict.fromkeys(decoder, torch.ones(2)), "epoch": 9}


@pytest.mark.parametrize(
    ("name", "layout"), [("mugs_say_vits16", as_mugs), ("mae_a_vits16", as_mae)]
)
def test_further_infant_models_give_their_class_token(tmp_path, name, layout):
    weights = VisionTransformer(patch_size=32, embed_dim=192, num_classes=0).state_dict()
    torch.save(layout(weights), tmp_path / "a.pth")
    expected = dino_vit(weights, cropped(224, Image.BILINEAR), 3)
    assert distance(image_rows(with_weights(name, tmp_path / "a.pth"), IMAGES), expected) < 1e-5
