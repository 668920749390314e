"""Models of the open_clip library, the paper's CLIP among them."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import open_clip
lazy import torch
lazy from open_clip.model import convert_to_custom_text_state_dict
lazy from open_clip.transform import PreprocessCfg, image_transform_v2, merge_preprocess_dict

from attr_eval.errors import ModelError, NotMeasurable, unknown
from attr_eval.machine.failures import WRAP_IT
from attr_eval.models.addresses import BEFORE_CHECKPOINT, hub_folder_or_checkpoint
from attr_eval.models.files import Files, read_json, staged, tokenizer_files, weights_of
from attr_eval.models.kind import Kind, digests_of
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.checkpoint import load_strictly, read_network, uninitialized
lazy from attr_eval.models.layers import image_tower
lazy from attr_eval.models.network import Call, Network, Tower

WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
QUICK = "-quickgelu"
# The start of a file's SHA-256, for published files whose address does not give it.
KNOWN_DIGESTS = {"timm/resnet50_clip.openai": "da0baa37fb2211eee5729ab69ed587eb"}


class OpenClip(Kind):
    sweep_usage = "ARCH@GLOB"
    before_path = BEFORE_CHECKPOINT
    libraries = (*Kind.libraries, "open_clip_torch", "timm")

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        return hub_folder_or_checkpoint(spec, where)

    def reads_text(self, spec: ModelSpec) -> bool:
        return True

    def files(self, spec: ModelSpec, hub: Hub) -> Files:
        places = hub.places(spec)
        if spec.architecture:
            config = _registered_config(spec.architecture)
        else:
            config = places[0].first("open_clip_config.json")
        settings = read_json(config)
        settings = settings.get("model_cfg", settings)
        text = settings.get("text_cfg", {})
        # open_clip would fetch these parts itself, where no fingerprint covers them.
        if (
            text.get("hf_model_name")
            or text.get("tokenizer_type")
            or ":" in (settings["vision_cfg"].get("timm_model_name") or "")
        ):
            raise ModelError(
                f"{spec.name}: {spec.source} takes a tower or its tokenizer from another library's "
                f"download, which the kind open_clip does not run. {WRAP_IT}"
            )
        files = Files(weights=weights_of(spec, places, *WEIGHTS), config=[config])
        if repo := text.get("hf_tokenizer_name"):
            place = hub.repository(repo) if spec.architecture else places[0]
            libraries = ["transformers", "tokenizers"]
            files = replace(files, tokenizer=tokenizer_files(place), libraries=libraries)
        if spec.architecture and spec.path and not spec.custom_weights:
            return _as_trained(spec, files)
        return files

    def how_to_supply(self, spec: ModelSpec) -> str:
        return super().how_to_supply(replace(spec, filename=WEIGHTS[0]))

    def build(self, spec: ModelSpec, files: Files) -> Network:
        tensors = read_network(files.weights)
        config = read_json(files.config[0])
        with staged(files.tokenizer) as folder:
            whole = config if "model_cfg" in config else {"model_cfg": config}
            (folder / "open_clip_config.json").write_text(json.dumps(whole))
            with uninitialized():
                model = open_clip.create_model(f"local-dir:{folder}", pretrained_text=False)
            tokenizer = open_clip.get_tokenizer(f"local-dir:{folder}")
        if "positional_embedding" in tensors and not hasattr(model, "positional_embedding"):
            tensors = convert_to_custom_text_state_dict(tensors)
        load_strictly(model, tensors, spec.source, spec.architecture or "its open_clip_config.json")

        recipe = model.visual.preprocess_cfg
        for name, tag in open_clip.list_pretrained() if files.settings else ():
            published = open_clip.get_pretrained_cfg(name, tag)
            if name == files.config[0].stem and _repo_of(published) in files.settings:
                recipe = merge_preprocess_dict(recipe, published)
        transform = image_transform_v2(PreprocessCfg(**recipe), is_train=False)
        images = Call(model, lambda model, batch: model.encode_image(batch))
        return Network(
            images=lambda: image_tower(transform, images), texts=_text_tower(model, tokenizer)
        )


KIND = OpenClip()


def _package() -> Path:
    """open_clip's folder, found without importing it, which takes seconds."""
    package = find_spec("open_clip")
    if package is None or package.origin is None:
        raise NotMeasurable("open_clip is not installed: pip install open-clip-torch.")
    return Path(package.origin).parent


def _registered_config(architecture: str) -> Path:
    known = {path.stem: path for path in _package().glob("model_configs/*.json")}
    if architecture not in known:
        raise ModelError(unknown("open_clip architecture", architecture, known))
    return known[architecture]


def _as_trained(spec: ModelSpec, files: Files) -> Files:
    """A checkpoint records no activation or preprocessing, and loads as well with wrong ones."""
    plain = files.config[0].with_stem(spec.architecture.removesuffix(QUICK))
    quick = plain.with_stem(plain.stem + QUICK)
    names = {plain: "GELU", quick: "QuickGELU"} if plain.exists() and quick.exists() else {}
    file = files.weights[0]
    if published := _published_as(file, *digests_of(spec, [file])):
        config = (quick if published.get("quick_gelu") else plain) if names else files.config[0]
        repo = _repo_of(published)
        own = f"activation ({names[config]}) and preprocessing" if names else "preprocessing"
        note = f"{file.name} is the published {repo}, and ran with that model's {own}."
        return replace(files, config=[config], settings=[repo], notes=(note,))
    note = f"{file.name} ran with OpenAI's preprocessing"
    if names:
        other = quick if files.config[0] == plain else plain
        note += (
            f" and {names[files.config[0]]}. If it was trained with {names[other]}, write "
            f"{other.stem}@ (OpenAI's weights, and those tuned from them, use QuickGELU)"
        )
    note += ". For another preprocessing, write the hub name of a model that has it before the @."
    return replace(files, notes=(note,))


def _published_as(file: Path, digest: str) -> dict[str, Any] | None:
    """Known by its checksum, or by its place in the hub's cache."""
    folders = {*file.parts, *file.resolve().parts}
    for entry in _published():
        repo = _repo_of(entry)
        in_name = re.search(r"mlfoundations/.*-([0-9a-f]{8})\.pth?$", entry.get("url", ""))
        known = in_name[1] if in_name else KNOWN_DIGESTS.get(repo)
        if (known and digest.startswith(known)) or f"models--{repo.replace('/', '--')}" in folders:
            return entry
    return None


def _published() -> Iterator[dict[str, Any]]:
    """open_clip's table of published weights, read as text because importing it imports torch."""
    for node in ast.walk(ast.parse((_package() / "pretrained.py").read_bytes())):
        keywords = node.keywords if isinstance(node, ast.Call) else []
        entry = {str(k.arg): k.value.value for k in keywords if isinstance(k.value, ast.Constant)}
        if entry.get("hf_hub"):
            yield entry


def _repo_of(entry: dict[str, Any]) -> str:
    return "/".join(entry["hf_hub"].split("/")[:2])


def _text_tower(model: Any, tokenizer: Any) -> Tower:
    whole = Call(model, lambda model, tokens: model.encode_text(tokens))
    is_causal = isinstance(model, open_clip.CLIP) and model.attn_mask is not None
    if not is_causal or model.text_pool_type != "argmax":
        return Tower(prepare=lambda prompt: tokenizer([prompt])[0], module=whole)

    def without_padding(prompt: str) -> torch.Tensor:
        tokens: torch.Tensor = tokenizer([prompt])[0]
        return tokens[: int(tokens.argmax()) + 1]

    return Tower(prepare=without_padding, module=Call(whole, _encode_short), fixed_shape=False)


def _encode_short(whole: Call, tokens: torch.Tensor) -> torch.Tensor:
    """The embedding is read at the end token, which sees nothing after it."""
    length = tokens.shape[1]
    shortened = {
        "model.positional_embedding": whole.model.positional_embedding[:length],
        "model.attn_mask": whole.model.attn_mask[:length, :length],
    }
    rows: torch.Tensor = torch.func.functional_call(whole, shortened, tokens)
    return rows
