"""The models that have a name of their own: the paper's six, two baselines, and infant models."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from attr_eval.models.kinds import cvcl, dino
from attr_eval.models.spec import ModelSpec, Resize

PAPER_MODELS = ("cvcl", "dino_infant", "dino_imagenet", "clip", "siglip", "resnext")
BASELINE_MODELS = ("pixels", "untrained")

# By the word for them in the names of Orhan and Lake's models.
CHILDREN = {
    "say": "SAYCam, all three children",
    "s": "SAYCam, child S",
    "a": "SAYCam, child A",
    "y": "SAYCam, child Y",
}
CONTROLS = {
    "imagenet100": "ImageNet",
    "kinetics-200h": "Kinetics, 200 hours",
    "ego4d-200h": "Ego4D, 200 hours",
}


def _on_hub(name: str, kind: str, repo: str, training_data: str) -> ModelSpec:
    return ModelSpec(name=name, kind=kind, source=repo, repo=repo, training_data=training_data)


def _cvcl(name: str, backbone: str) -> ModelSpec:
    stem = f"cvcl_s_dino_{backbone}_embedding"
    spec = _on_hub(name, "cvcl", f"wkvong/{stem}", f"{CHILDREN['s']}, with transcripts")
    return replace(spec, filename=f"{stem}.ckpt", resize=cvcl.RESIZE)


def _cvcl_resnext(name: str, run: str = "") -> ModelSpec:
    spec = replace(
        _cvcl(name, "resnext50"),
        revision="f50eaa0c50a6076a5190b1dd52aeeb6c3e747045",
        architecture="resnext50_32x4d",
    )
    filename = spec.filename.replace(".ckpt", f"_{run}.ckpt")
    return replace(spec, source=f"{spec.source} ({run})", filename=filename) if run else spec


def _self_supervised(objective: str, data: str, backbone: str) -> ModelSpec:
    """One of the models of github.com/eminorhan/silicon-menagerie, with its preprocessing."""
    name = f"{objective}_{data}_{backbone}"
    return replace(
        _on_hub(name, "dino", f"eminorhan/{name}", (CHILDREN | CONTROLS)[data]),
        filename=f"{name}.pth",
        architecture="resnext50_32x4d" if backbone == "resnext50" else "",
        resize=Resize(shorter_side=224, interpolation="bilinear"),
    )


def _further_self_supervised() -> Iterator[ModelSpec]:
    trained = [
        *product(["dino"], CHILDREN, ["resnext50", "vitb14"]),
        *product(["dino", "mugs", "mae"], CHILDREN, ["vits16", "vitb16", "vitl16"]),
        *product(["dino"], CONTROLS, ["vitb14"]),
    ]
    trained.remove(("dino", "s", "resnext50"))  # The paper's dino_infant.
    return (_self_supervised(*each) for each in sorted(trained))


BUILTIN_MODELS: dict[str, ModelSpec] = {
    spec.name: spec
    for spec in (
        _cvcl_resnext("cvcl"),
        replace(_self_supervised("dino", "s", "resnext50"), name="dino_infant"),
        ModelSpec(
            name="dino_imagenet",
            kind="dino",
            source="dino_resnet50_pretrain.pth",
            training_data="ImageNet",
            url="https://dl.fbaipublicfiles.com/dino/dino_resnet50_pretrain/"
            "dino_resnet50_pretrain.pth",
            architecture="resnet50",
            resize=dino.RESIZE,
        ),
        replace(
            _on_hub("clip", "open_clip", "timm/resnet50_clip.openai", "web images with captions"),
            revision="ec3d92cf63a5f9d591f0d611b736895966c73076",
            architecture="RN50-quickgelu",  # Plain RN50 loads too, and reads text wrongly.
        ),
        replace(
            _on_hub("siglip", "hf", "google/siglip-base-patch16-224", "web images with captions"),
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            architecture="siglip, width 768, depth 12, patch 16, size 224",
            has_text=True,
        ),
        replace(
            _on_hub(
                "resnext", "torchvision", "timm/resnext50_32x4d.tv2_in1k", "ImageNet, labelled"
            ),
            filename="model.safetensors",
            architecture="resnext50_32x4d",
            resize=Resize(shorter_side=232, interpolation="bilinear"),
        ),
        ModelSpec(name="pixels", kind="pixels", source="the image itself", training_data="none"),
        ModelSpec(
            name="untrained",
            kind="untrained",
            source="ResNeXt-50 with random weights",
            training_data="none",
            architecture="resnext50_32x4d",
            resize=cvcl.RESIZE,
        ),
        _cvcl_resnext("cvcl_seed_1", "seed_1"),
        _cvcl_resnext("cvcl_seed_2", "seed_2"),
        _cvcl("cvcl_vit", "vit"),
        replace(
            _on_hub("dinov3_babyview", "hf", "awwkl/dinov3-vitl-babyview", "BabyView"),
            has_text=False,
        ),
        *_further_self_supervised(),
    )
}
