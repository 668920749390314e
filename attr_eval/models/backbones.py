"""The ResNets and vision transformers inside CVCL and DINO checkpoints, known by their tensors."""

from typing import Any

import torch
import torchvision
from torchvision import transforms
lazy from timm.models.vision_transformer import VisionTransformer

from attr_eval.errors import ModelError
from attr_eval.machine.failures import WRAP_IT
from attr_eval.models.checkpoint import Tensors, load_strictly, uninitialized
from attr_eval.models.layers import image_tower
from attr_eval.models.network import Tower
from attr_eval.models.spec import ModelSpec

SIDE = 224
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

# By whether blocks are bottlenecks and the first block's channels, then by the blocks in layer3.
RESNETS: dict[tuple[bool, tuple[int, ...]], dict[int, str]] = {
    (False, (64, 64)): {2: "resnet18", 6: "resnet34"},
    (True, (64, 64)): {6: "resnet50", 23: "resnet101", 36: "resnet152"},
    (True, (128, 4)): {6: "resnext50_32x4d"},
    (True, (256, 8)): {23: "resnext101_32x8d"},
    (True, (256, 4)): {23: "resnext101_64x4d"},
    (True, (128, 128)): {6: "wide_resnet50_2", 23: "wide_resnet101_2"},
}
# Width to name, depth and heads, as DINO defines them. No tensor's shape gives the heads.
VITS = {
    192: ("vit_tiny", 12, 3),
    384: ("vit_small", 12, 6),
    768: ("vit_base", 12, 12),
    1024: ("vit_large", 24, 16),
}


def loaded_tower(spec: ModelSpec, tensors: Tensors, outputs: int) -> Tower:
    """`outputs` is the width of the last linear layer. With 0, there is none."""
    name = spec.architecture or _recognize(spec, tensors)
    with uninitialized():
        if name.startswith("vit"):
            model = _vit(tensors, outputs)
        else:
            model = torchvision.models.get_model(name, num_classes=outputs or 1)
            if not outputs:
                model.fc = torch.nn.Identity()
    load_strictly(model, tensors, spec.source, name)
    return image_tower(preprocessing(spec), model)


def _recognize(spec: ModelSpec, tensors: Tensors) -> str:
    patches = tensors.get("patch_embed.proj.weight")
    if patches is not None and len(patches) in VITS:
        return VITS[len(patches)][0]
    if (first := tensors.get("layer1.0.conv2.weight")) is not None:
        is_bottleneck = "layer1.0.conv3.weight" in tensors
        if by_depth := RESNETS.get((is_bottleneck, tuple(first.shape[:2]))):
            blocks = len({name.split(".")[1] for name in tensors if name.startswith("layer3.")})
            # The nearest, so that a lost block is named as missing.
            return by_depth[min(by_depth, key=lambda depth: abs(depth - blocks))]
    raise ModelError(
        f"{spec.source} holds none of the backbones that the kind {spec.kind} runs: torchvision's "
        f"ResNets and ResNeXts, and DINO's vision transformers. Its tensors begin with "
        f"{', '.join(list(tensors)[:3])}. {WRAP_IT}"
    )


def _vit(tensors: Tensors, outputs: int) -> Any:
    width, _, patch, _ = tensors["patch_embed.proj.weight"].shape
    _, depth, heads = VITS[width]
    return VisionTransformer(
        img_size=SIDE,
        patch_size=patch,
        embed_dim=width,
        depth=depth,
        num_heads=heads,
        num_classes=outputs,
        weight_init="skip",
    )


def preprocessing(spec: ModelSpec) -> Any:
    assert spec.resize is not None
    size = spec.resize.shorter_side or (SIDE, SIDE)
    return transforms.Compose(
        [
            transforms.Resize(size, transforms.InterpolationMode(spec.resize.interpolation)),
            transforms.CenterCrop(SIDE),
            transforms.ToTensor(),
            transforms.Normalize(IMAGENET_MEAN, IMAGENET_DEVIATION),
        ]
    )
