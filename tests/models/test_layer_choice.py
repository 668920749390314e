"""Which parts of a network count as its layers, against the parts as each library names them."""

import pytest
import timm
import torch
import torchvision
import transformers
from checkpoints import TINY_VISION, tiny_dual_encoder, write_hf_folder, write_open_clip_folder
from embedding import added

from attr_eval.models.kinds import kind_named
from attr_eval.models.layers import find_layers

FOUR_STAGES = ["layer1", "layer2", "layer3", "layer4"]
# On the meta device, which gives shapes and computes nothing.
NETWORKS = {
    "torchvision resnext50_32x4d": (FOUR_STAGES, "stage", True),
    "torchvision vit_b_32": (
        [f"encoder.layers.encoder_layer_{n}" for n in range(12)],
        "block",
        False,
    ),
    "timm resnet18": (FOUR_STAGES, "stage", True),
    "timm convnext_atto": ([f"stages.{n}" for n in range(4)], "stage", True),
    "timm efficientnet_b0": ([f"blocks.{n}" for n in range(7)], "stage", True),
    "timm regnetx_002": (["s1", "s2", "s3", "s4"], "stage", True),
    "timm swin_tiny_patch4_window7_224": ([f"layers.{n}" for n in range(4)], "stage", False),
    "timm vit_tiny_patch16_224": ([f"blocks.{n}" for n in range(12)], "block", False),
    "timm mixer_s32_224": ([f"blocks.{n}" for n in range(8)], "block", False),
    # The last of its 18 blocks with each shape, as in table 2 of its paper.
    "torchvision mobilenet_v2": (
        [f"features.{n}" for n in (0, 1, 3, 6, 10, 13, 16, 17, 18)],
        "stage",
        True,
    ),
}


def described(module, layers):
    paths = {part: path for path, part in module.named_modules()}
    return [(name, paths[layer.module], layer.channels_first) for name, layer in layers.items()]


def numbered(paths, word, channels_first):
    return [(f"{word}{n}", path, channels_first) for n, path in enumerate(paths, start=1)]


@pytest.mark.parametrize("network", NETWORKS)
def test_stages_and_blocks(network):
    library, name = network.split()
    with torch.device("meta"):
        module = (timm.create_model if library == "timm" else torchvision.models.get_model)(name)
        layers = find_layers(module.eval(), torch.empty(1, 3, 224, 224))
    assert described(module, layers) == numbered(*NETWORKS[network])


def resnet_in_transformers():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1])
    return transformers.ResNetForImageClassification(config)


def dinov3():
    config = transformers.DINOv3ViTConfig(**TINY_VISION | {"num_hidden_layers": 3})
    return transformers.DINOv3ViTModel(config)


@pytest.mark.parametrize(
    ("write", "paths", "word", "channels_first"),
    [
        (
            lambda folder: f"open_clip:{write_open_clip_folder(folder)}",
            [f"visual.{name}" for name in FOUR_STAGES],
            "stage",
            True,
        ),
        (
            lambda folder: f"hf:{write_hf_folder(folder, tiny_dual_encoder('Siglip'))}",
            ["vision_model.encoder.layers.0"],
            "block",
            False,
        ),
        (
            lambda folder: f"hf:{write_hf_folder(folder, resnet_in_transformers())}",
            ["encoder.stages.0", "encoder.stages.1"],
            "stage",
            True,
        ),
        (
            lambda folder: f"hf:{write_hf_folder(folder, dinov3())}",
            [f"model.layer.{n}" for n in range(3)],
            "block",
            False,
        ),
    ],
    ids=["CLIP", "SigLIP", "ResNet", "DINOv3"],
)
def test_a_kind_gives_the_layers_of_its_image_tower(tmp_path, write, paths, word, channels_first):
    model = added(write(tmp_path))
    tower = kind_named(model.spec.kind).build(model.spec, model.files).images()
    assert described(tower.module.model, tower.layers) == numbered(paths, word, channels_first)
