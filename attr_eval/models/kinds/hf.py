"""Models of the transformers library, the paper's SigLIP among them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image
lazy import peft
lazy import tokenizers
lazy import torch
lazy import transformers

from attr_eval.errors import AttrEvalError, ModelError
from attr_eval.machine.failures import WRAP_IT, explained
from attr_eval.models.addresses import HUB_NAME, exists, hub_or_folder
from attr_eval.models.encoder import TextAbility
from attr_eval.models.files import (
    SHARD_INDEXES,
    USUAL_WEIGHTS,
    Files,
    anywhere,
    read_json,
    staged,
    tokenizer_files,
    weights_of,
)
from attr_eval.models.kind import Kind
from attr_eval.models.places import Folder, Hub, Place
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.checkpoint import read_network, read_tensors, require_fit
lazy from attr_eval.models.layers import image_tower
lazy from attr_eval.models.network import Call, Network, Tower

CONFIG, ADAPTER = "config.json", "adapter_config.json"
# Image encoders that are in none of the library's lists of them, and the reverse.
FURTHER_FAMILIES = {"aimv2", "flava", "groupvit", "owlv2", "owlvit", "vision-text-dual-encoder"}
FURTHER_FAMILIES |= {"chinese_clip_vision_model", "clip_vision_model", "siglip2_vision_model"}
VIDEO_FAMILIES = {"timesformer", "videomae", "videoprism", "videoprism_vision_model", "vivit"}
WITHOUT_EMBEDDING = {
    "blip-2",
    "imagegpt",
    "perceiver",
    "swin2sr",
    "shieldgemma2",
    "table-transformer",
}
WITHOUT_EMBEDDING |= {"cohere2_vision", "depth_pro", "llama4", "mllama"}
FUSED_WITH_HEAD = {"HGNetV2ForImageClassification", "PPLCNetForImageClassification"}
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")


class Transformers(Kind):
    sweep_usage = "GLOB"
    libraries = (*Kind.libraries, "transformers", "tokenizers")
    further_files: tuple[str, ...] = ()  # That the processor reads, where they exist.

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        return hub_or_folder(spec, where, for_a_file="the folder that holds it")

    def reads_text(self, spec: ModelSpec) -> bool:
        if spec.has_text is not None:
            return spec.has_text
        try:
            _, places = _adapter_and_places(spec, Hub(download=True))
            return self.has_tokenizer(read_json(places[0].first(CONFIG)))
        except AttrEvalError:
            return True  # Its cases will say what is wrong.

    def has_tokenizer(self, config: dict[str, Any]) -> bool:
        # A classifier on CLIP's image tower keeps the settings of the text tower that it lost.
        saved_as = str(config.get("architectures"))
        return "text_config" in config and "ForImageClassification" not in saved_as

    def files(self, spec: ModelSpec, hub: Hub) -> Files:
        adapter, places = _adapter_and_places(spec, hub)
        config = anywhere(places, lambda place: [place.first(CONFIG)])
        has_tokenizer = self.has_tokenizer(read_json(config[0]))
        own = hub.places(spec)[:1]

        def nearest(*names: str) -> list[Place]:
            """An adapter may come with a processor or a tokenizer of its own."""
            return own if adapter and own[0].optional(*names) else places

        tokenizer = nearest("tokenizer_config.json")
        return Files(
            config=config,
            weights=weights_of(spec, places, *USUAL_WEIGHTS, *SHARD_INDEXES),
            adapter=adapter,
            libraries=["peft"] if adapter else [],
            preprocessing=anywhere(nearest(*PROCESSOR_FILES), self._processor_files),
            tokenizer=anywhere(tokenizer, tokenizer_files) if has_tokenizer else (),
        )

    def _processor_files(self, place: Place) -> list[Path]:
        """Newer releases of transformers write the second file, and prefer it where both exist."""
        found = place.first(*PROCESSOR_FILES)
        return sorted({found, *place.optional(PROCESSOR_FILES[1], *self.further_files)})

    def how_to_supply(self, spec: ModelSpec) -> str:
        return f"Copy its files to a folder, and give --weights {spec.name}=FOLDER."

    def build(self, spec: ModelSpec, files: Files) -> Network:
        settings = read_json(files.config[0])
        family = str(settings.get("model_type"))
        saved_as = (settings.get("architectures") or [family])[0]
        refused = f"{spec.name}: the kind hf does not run {saved_as}"
        if reason := _why_not(family, saved_as):
            raise ModelError(f"{refused}, {reason}")
        config = load_config(spec, files)
        model = _without_head(load_model(spec, config, files))
        with staged([*files.preprocessing, *files.tokenizer]) as folder:
            config.save_pretrained(folder)
            processor = transformers.AutoImageProcessor.from_pretrained(
                folder, trust_remote_code=False
            )
            tokenizer = _tokenizer(folder) if files.tokenizer else None

        def images() -> Tower:
            with explained(refused, WRAP_IT):
                return _image_tower(model, processor)

        if tokenizer and hasattr(model, "get_text_features"):
            return Network(images=images, texts=_text_tower(model, tokenizer))
        refusal = f"{spec.name} has no text encoder that embeds a prompt by itself."
        return Network(images=images, text_ability=TextAbility(refusal=refusal))


KIND = Transformers()


def _adapter_and_places(spec: ModelSpec, hub: Hub) -> tuple[list[Path], list[Place]]:
    """The files of any adapter, and where the model under it is, as transformers decides that."""
    places = hub.places(spec)
    if spec.path and not spec.path.is_dir():
        return [], places
    own = places[0]
    if not spec.path:
        own.first(CONFIG, ADAPTER)  # Optional files are fetched only along with a needed one.
    if not (adapter := own.optional(ADAPTER)):
        return [], places
    settings = read_json(adapter[0])
    if settings.get("peft_type") != "LORA" or settings.get("megatron_config"):
        raise ModelError(
            f"{spec.name}: the adapter in {spec.source} is not a plain LoRA. Merge it with peft's "
            "merge_and_unload(), and save the result."
        )
    adapter.append(own.first("adapter_model.safetensors", "adapter_model.bin"))
    if spec.path and own.optional(CONFIG):
        return adapter, places
    base = settings.get("base_model_name_or_path") or ""
    if exists(base):
        return adapter, [Folder(Path(base).expanduser().absolute())]
    if HUB_NAME.fullmatch(base):
        return adapter, [hub.repository(base, settings.get("revision") or "main")]
    raise ModelError(
        f"{spec.name}: the model under the adapter in {spec.source} is not here. Correct "
        f"base_model_name_or_path in {ADAPTER}, or put the model's files beside it."
    )


def load_config(spec: ModelSpec, files: Files) -> Any:
    settings = read_json(files.config[0])
    model_type = settings.get("model_type")
    if model_type not in transformers.CONFIG_MAPPING or "quantization_config" in settings:
        raise ModelError(
            f"{spec.name}: {spec.source} (model type {model_type}) needs code from outside "
            f"transformers, which is never run. {WRAP_IT}"
        )
    config = transformers.AutoConfig.for_model(**_without_code(settings))
    if model_type == "vit_mae":
        config.mask_ratio = 0.0  # Or it would hide a random three quarters of each image.
    if spec.architecture and (found := _describe(config)) != spec.architecture:
        raise ModelError(
            f"{spec.source} is another architecture ({found}) than {spec.name} "
            f"({spec.architecture}). Add it with --model NAME=hf:FOLDER."
        )
    return config


def _without_code(settings: dict[str, Any]) -> dict[str, Any]:
    """Drop the entries that can name code to download, such as an attention kernel."""
    return {
        key: _without_code(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key != "auto_map" and "_implementation" not in key
    }


def _describe(config: Any) -> str:
    vision = getattr(config, "vision_config", config)
    names = {
        "width": "hidden_size",
        "depth": "num_hidden_layers",
        "patch": "patch_size",
        "size": "image_size",
    }
    sizes = [f"{label} {getattr(vision, name, '?')}" for label, name in names.items()]
    return ", ".join([config.model_type, *sizes])


def load_model(spec: ModelSpec, config: Any, files: Files) -> Any:
    # The class that saved the file, heads included, so that every tensor has a place.
    saved_as = getattr(transformers, (config.architectures or ["?"])[0], None)
    model_class = saved_as or transformers.MODEL_MAPPING[type(config)]
    read = read_network if spec.path and spec.path.is_file() else read_tensors
    with _without_progress_bar():
        model, report = model_class.from_pretrained(
            None,
            config=config,
            state_dict=read(files.weights),
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # They are named below.
        )
    missing = set(report["missing_keys"])
    if missing == {"pooler.dense.weight", "pooler.dense.bias"}:
        # Many ViTs were saved without this layer, and transformers fills it at random.
        model.pooler, missing = None, set()
    require_fit(
        spec.source,
        model_class.__name__,
        missing=missing,
        extra=report["unexpected_keys"],
        misshapen=report["mismatched_keys"],
    )
    if files.adapter:
        _apply_adapter(spec, model, files.adapter)
    return model


def _apply_adapter(spec: ModelSpec, model: Any, adapter: Sequence[Path]) -> None:
    # transformers looks for DoRA's magnitudes under a longer name than peft saves them by.
    tensors = {
        name + ".weight" * name.endswith("lora_magnitude_vector"): tensor
        for name, tensor in read_tensors(adapter[1:]).items()
    }
    with staged(adapter[:1]) as folder, _without_progress_bar():
        report = model.load_adapter(
            peft_config=peft.PeftConfig.from_pretrained(str(folder)),
            adapter_state_dict=tensors,
            ignore_mismatched_sizes=True,
        )
    require_fit(
        f"the adapter in {spec.source}",
        type(model).__name__,
        missing=report.missing_keys,
        extra=report.unexpected_keys,
        misshapen=report.mismatched_keys,
    )


@contextmanager
def _without_progress_bar() -> Iterator[None]:
    before = transformers.logging.set_tqdm_hook(
        lambda make, args, settings: make(*args, **settings | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(before)


def _why_not(family: str, saved_as: str) -> str:
    """Only a family that transformers lists as an image encoder has an embedding to speak of."""
    auto = transformers.models.auto.modeling_auto
    listed = {
        *auto.MODEL_FOR_IMAGE_MAPPING_NAMES,
        *auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES,
        *auto.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING_NAMES,
        *auto.MODEL_FOR_BACKBONE_MAPPING_NAMES,
        *FURTHER_FAMILIES,
    }
    if family not in transformers.CONFIG_MAPPING or family == "dinat":
        return f"which needs code from outside transformers, and that is never run. {WRAP_IT}"
    if family.startswith("timm"):
        return "which is timm's. Give it as timm:WHERE."
    if saved_as in auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.values():
        return "which writes text. Give it as vlm:WHERE."
    if saved_as in FUSED_WITH_HEAD:
        return f"which has no encoder apart from its classifier. {WRAP_IT}"
    if family in VIDEO_FAMILIES:
        return f"which takes videos. {WRAP_IT}"
    if family not in listed or family in WITHOUT_EMBEDDING or family.endswith("detr"):
        return f"which gives no embedding of a whole image. {WRAP_IT}"
    return ""


def _image_tower(model: Any, processor: Any) -> Tower:
    def inputs_of(image: Image.Image) -> dict[str, torch.Tensor]:
        inputs = dict(processor(images=[image], return_tensors="pt"))
        inputs.pop("pixel_mask", None)  # It marks padding, which an image by itself does not get.
        return {name: value[0] for name, value in inputs.items() if torch.is_tensor(value)}

    wide, tall = (inputs_of(Image.new("RGB", size)) for size in [(480, 320), (400, 800)])
    is_fixed = all(wide[name].shape == tall[name].shape for name in wide)
    if list(wide) == ["pixel_values"]:
        module = Call(model, lambda model, pixels: _encode_images(model, pixel_values=pixels))
        return image_tower(lambda image: inputs_of(image)["pixel_values"], module, is_fixed)
    if not is_fixed:
        raise ValueError("its processor makes several inputs whose shapes vary")

    # A tower takes one tensor, so masks and shapes travel in one row with the pixels.
    def packed(image: Image.Image) -> torch.Tensor:
        return torch.cat([value.flatten().float() for value in inputs_of(image).values()])

    def encode(model: Any, rows: torch.Tensor) -> Any:
        parts = torch.split(rows, [value.numel() for value in wide.values()], dim=1)
        inputs = {
            name: part.reshape(-1, *example.shape).to(example.dtype)
            for (name, example), part in zip(wide.items(), parts, strict=True)
        }
        return _encode_images(model, **inputs)

    # The shapes within such inputs steer the computation, which a graph would freeze.
    return image_tower(packed, Call(model, encode), fixed_shape=False)


def _encode_images(model: Any, **inputs: torch.Tensor) -> Any:
    if hasattr(model, "get_text_features"):
        return _pooled(model.get_image_features(**inputs))
    output = model(**inputs)
    for name in ("image_embeds", "pooler_output", "cls_token_value"):
        if (pooled := getattr(output, name, None)) is not None:
            return pooled.flatten(1)
    states = output.feature_maps[-1] if "feature_maps" in output else output.last_hidden_state
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
    return states[:, 0] if has_class_token else states.mean(dim=1)


def _pooled(features: Any) -> Any:
    rows = features.pooler_output
    return rows[:, 0] if rows.ndim == 3 else rows  # FLAVA projects every token.


def _without_head(model: Any) -> Any:
    """The library's `base_model` may be a part of the encoder, as it is in DINOv3."""
    if not re.search("For[A-Z]", type(model).__name__):
        return model
    return next(part for part in model.children() if isinstance(part, transformers.PreTrainedModel))


def _tokenizer(folder: Path) -> Any:
    named = read_json(folder / "tokenizer_config.json").get("tokenizer_class")
    if named == "SiglipTokenizer" and (folder / "tokenizer.json").exists():
        # That class needs sentencepiece. The file has its rules, but keeps three punctuation marks.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        backend, steps = tokenizer.backend_tokenizer, tokenizers.normalizers
        marks = [steps.Replace(mark, "") for mark in "/<>"]
        backend.normalizer = steps.Sequence([*marks, backend.normalizer])
        return tokenizer
    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def _text_tower(model: Any, tokenizer: Any) -> Tower:
    # SigLIP reads its last position, padding or not, and was trained with no attention mask.
    is_padded = model.config.model_type.startswith("siglip")
    length = model.config.text_config.max_position_embeddings
    if model.config.model_type == "aimv2":
        # It is causal only if given a mask, and the default attention drops one that hides nothing.
        model.text_model.set_attn_implementation("eager")

    def tokens(prompt: str) -> torch.Tensor:
        padding = "max_length" if is_padded else False
        encoded = tokenizer(prompt, padding=padding, truncation=True, max_length=length)
        return torch.tensor(encoded["input_ids"])

    def encode(model: Any, ids: torch.Tensor) -> Any:
        mask = None if is_padded else torch.ones_like(ids)
        return _pooled(model.get_text_features(input_ids=ids, attention_mask=mask))

    return Tower(prepare=tokens, module=Call(model, encode), fixed_shape=is_padded)
