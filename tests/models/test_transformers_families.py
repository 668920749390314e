"""The kind hf on every vision and two-tower class that the installed transformers lists.

A seeded sample runs by default. ATTR_EVAL_ALL_FAMILIES=1 runs them all.
"""

import json
import os
import random

import pytest
import torch
import transformers
from checkpoints import VOCABULARY, write_tokenizer
from embedding import PROMPTS, added, distance, image_rows, pictures, text_rows
from transformers.models.auto import image_processing_auto, modeling_auto

from attr_eval.errors import ModelError

TASKS = """IMAGE IMAGE_CLASSIFICATION ZERO_SHOT_IMAGE_CLASSIFICATION BACKBONE MASKED_IMAGE_MODELING
OBJECT_DETECTION ZERO_SHOT_OBJECT_DETECTION SEMANTIC_SEGMENTATION INSTANCE_SEGMENTATION
UNIVERSAL_SEGMENTATION DEPTH_ESTIMATION MASK_GENERATION VIDEO_CLASSIFICATION"""
UNLISTED = {
    "aimv2": ["Aimv2Model"],
    "blip": ["BlipForImageTextRetrieval"],
    "clipseg": ["CLIPSegForImageSegmentation"],
    "clip_vision_model": ["CLIPVisionModel", "CLIPVisionModelWithProjection"],
    "chinese_clip_vision_model": ["ChineseCLIPVisionModel"],
    "flava": ["FlavaModel"],
    "groupvit": ["GroupViTModel"],
    "siglip2_vision_model": ["Siglip2VisionModel"],
    "vision-text-dual-encoder": ["VisionTextDualEncoderModel"],
    "vit_mae": ["ViTMAEForPreTraining"],
    "xclip": ["XCLIPModel"],
}
# Families, and single classes.
REFUSED = """
blip-2 chmv2 cohere2_vision conditional_detr d_fine dab-detr deformable_detr deimv2 depth_anything
depth_pro detr dinat edgetam_video eomt eomt_dinov3 grounding-dino imagegpt llama4 lw_detr
mask2former maskformer mllama mm-grounding-dino omdet-turbo oneformer perceiver pp_doclayout_v2
pp_doclayout_v3 pp_doclayout_v4 pp_ocrv5_mobile_det pp_ocrv5_server_det pp_ocrv6_medium_det
pp_ocrv6_small_det prompt_depth_anything rf_detr rt_detr rt_detr_v2 sam sam2_video sam3_video sam_hq
shieldgemma2 swin2sr table-transformer timesformer timm_backbone timm_wrapper tipsv2_dpt upernet
videomae videomt videoprism videoprism_vision_model vivit vjepa2 xclip zoedepth
HGNetV2ForImageClassification PPLCNetForImageClassification
"""
# For a family with no processor of its own, if ViT's does not suit it.
PROCESSORS = {
    "siglip2_vision_model": "Siglip2ImageProcessor",
}
EFFICIENTNET = {"width_coefficient": 0.25, "depth_coefficient": 0.25, "hidden_dim": 320}
FOUR_LAYERS = {"num_hidden_layers": 4, "out_indices": [1, 2, 3, 4], "out_features": None}
SETTINGS = {
    "align": {"vision_config": EFFICIENTNET, "projection_dim": 80},
    "beit": FOUR_LAYERS,
    "cvt": {"depth": [1, 2, 3]},
    "data2vec-vision": {"num_hidden_layers": 4, "out_indices": [0, 1, 2, 3]},
    "efficientnet": EFFICIENTNET,
    "lw_detr_vit": {
        "image_size": 224,
        "num_windows": 4,
        "num_windows_side": 2,
        "window_block_indices": [0],
    },
    "sapiens2": {
        "num_key_value_heads_per_layer": [2, 2],
        "head_config": {"upsample_out_channels": [8], "conv_out_channels": [8]},
    },
    "siglip": {"text_config": {"projection_size": 32}},
    "siglip2": {"text_config": {"projection_size": 32}},
    "vitpose_backbone": {"image_size": [224, 224]},
    "vit_mae": {"decoder_num_hidden_layers": 1},
}
IMAGES = [*pictures(2), *pictures(1, size=(50, 80))]


def listed_classes():
    classes = {name: family for family, names in UNLISTED.items() for name in names}
    for task in TASKS.split():
        for family, names in getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES").items():
            for each in (names, modeling_auto.MODEL_MAPPING_NAMES.get(family, ())):
                classes |= dict.fromkeys([each] if isinstance(each, str) else each, family)
    return dict(sorted(classes.items()))


CLASSES = listed_classes()


def sample(names, count, always=()):
    if os.environ.get("ATTR_EVAL_ALL_FAMILIES"):
        return names
    return sorted({*random.Random(0).sample(names, count), *always})


def shrink(settings):
    """Few and narrow layers. A network with stages keeps its widths, which depend on each other."""
    small = {key: shrink(value) for key, value in settings.items() if isinstance(value, dict)}
    if isinstance(depths := settings.get("depths"), list | tuple):
        small["depths"] = [1] * len(depths)
    elif isinstance(settings.get("num_attention_heads"), int):
        small |= {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
        small |= {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 16}
        small |= {"pooler_output_size": 32}
        small |= dict.fromkeys(["out_features", "out_indices"])
    if "vocab_size" in settings:
        small |= {"vocab_size": len(VOCABULARY), "pad_token_id": VOCABULARY["<pad>"]}
        small |= {"bos_token_id": VOCABULARY["<sos>"], "eos_token_id": VOCABULARY["<eos>"]}
    return settings | {key: value for key, value in small.items() if key in settings}


def default_config(family):
    if family == "vision-text-dual-encoder":
        towers = transformers.ViTConfig(), transformers.BertConfig()
        return transformers.VisionTextDualEncoderConfig.from_vision_text_configs(*towers)
    return transformers.AutoConfig.for_model(family)


def processor_of(family):
    names = image_processing_auto.IMAGE_PROCESSOR_MAPPING_NAMES.get(family)
    name = PROCESSORS.get(family) or (names or {}).get("torchvision") or "ViTImageProcessor"
    processor = getattr(transformers, name)()
    if processor.size and (processor.size.get("height") or 0) > 384:
        processor = type(processor)(size={"height": 224, "width": 224})
    return processor


def tiny_model(name, pixels):
    config = default_config(CLASSES[name])
    settings = shrink(config.to_dict())
    vision = settings.get("vision_config", settings)
    if isinstance(vision.get("image_size"), int) and pixels.ndim == 4:
        vision["image_size"] = pixels.shape[-1]
    for key, value in SETTINGS.get(CLASSES[name], {}).items():
        settings[key] = (settings[key] or {}) | value if isinstance(value, dict) else value
    torch.manual_seed(0)
    model = getattr(transformers, name)(type(config).from_dict(settings))
    # The library's initial weights are so small that a deep network's signal vanishes.
    for part in model.modules():
        if isinstance(part, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.normal_(part.weight, std=part.weight[0].numel() ** -0.5)
        elif isinstance(part, torch.nn.BatchNorm2d):
            part.reset_parameters()
    return model.eval()


def encoder_within(model):
    """By its class, as the library's own table gives it."""
    if type(model).__name__.endswith(("Backbone", "WithProjection")):
        return model
    base = transformers.MODEL_MAPPING.get(type(model.config), type(model))
    return next((part for part in model.modules() if isinstance(part, base)), None) or (
        model.vision_model
    )


def as_documented(output, encoder):
    for name in ("image_embeds", "pooler_output", "cls_token_value"):
        if output.get(name) is not None:
            return output[name].flatten(1)
    states = output["feature_maps"][-1] if "feature_maps" in output else output.last_hidden_state
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    return states[:, 0] if "cls_token" in " ".join(encoder.state_dict()) else states.mean(dim=1)


def both_towers(model, inputs):
    if isinstance(model, transformers.FlavaModel):
        output = model(**inputs, skip_multimodal_encoder=True)
        image, text = output.image_embeddings[:, 0], output.text_embeddings[:, 0]
        return model.image_projection(image), model.text_projection(text)  # As in its loss.
    output = model(**inputs)
    return output.image_embeds, output.text_embeds


def unit(rows):
    return torch.nn.functional.normalize(torch.as_tensor(rows)).numpy()


RUN = [name for name, family in CLASSES.items() if not {name, family} & set(REFUSED.split())]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sample(RUN, 8, ["Aimv2Model", "DINOv3ViTModel", "Siglip2Model"]))
@torch.no_grad()
def test_the_embeddings_are_the_librarys_own(tmp_path, name):
    processor = processor_of(CLASSES[name])
    inputs = [processor(images=[image], return_tensors="pt") for image in IMAGES]
    saved = tiny_model(name, inputs[0]["pixel_values"])
    saved.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    write_tokenizer(tmp_path)
    model, reference = added(f"hf:{tmp_path}"), encoder_within(saved)
    rows = image_rows(model, IMAGES)
    # Two backbones fold windows into the batch axis, so no block gives a tensor for each image.
    assert model.load("cpu").layers or name in {"LwDetrViTBackbone", "RfDetrDinov2Backbone"}

    if not hasattr(reference, "get_text_features"):
        reference.config.mask_ratio = 0.0
        expected = torch.cat([as_documented(reference(**each), reference) for each in inputs])
        assert distance(rows, expected) < 1e-4
        return
    # All prompts in one padded batch, through the forward pass that training uses.
    length = reference.config.text_config.max_position_embeddings
    padding = {"padding": "max_length", "max_length": length, "return_attention_mask": False}
    padding = padding if name.startswith("Siglip") else {"padding": True}
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    tokens = dict(tokenizer(PROMPTS, return_tensors="pt", **padding))
    images, texts = zip(
        *(both_towers(reference, tokens | dict(each)) for each in inputs), strict=True
    )
    assert distance(unit(rows), unit(torch.cat(images))) < 1e-4
    assert distance(unit(text_rows(model, PROMPTS)), unit(texts[0])) < 1e-4


@pytest.mark.parametrize("name", sample([name for name in CLASSES if name not in RUN], 8))
def test_any_other_class_is_refused_by_name(tmp_path, name):
    """Before its weights are read, so it needs none."""
    config = {"model_type": CLASSES[name], "architectures": [name]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ModelError, match=f"the kind hf does not run {name}, which"):
        image_rows(added(f"hf:{tmp_path}"), IMAGES)
