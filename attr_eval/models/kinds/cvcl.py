"""CVCL's Lightning checkpoints: a backbone with a last linear layer, and a row for each word."""

from dataclasses import replace
from typing import Any

lazy import torch

from attr_eval.errors import ModelError
from attr_eval.machine.failures import WRAP_IT
from attr_eval.models.encoder import TextAbility
from attr_eval.models.files import Files
from attr_eval.models.kind import Kind
from attr_eval.models.spec import ModelSpec, Resize
from attr_eval.models.vocabulary import UNKNOWN_WORD, words_of
lazy from attr_eval.models.backbones import loaded_tower
lazy from attr_eval.models.checkpoint import (
    Tensors,
    load_strictly,
    read_checkpoint,
    require_fit,
    tensors_in,
    under,
)
lazy from attr_eval.models.network import Network, Tower

RESIZE = Resize(shorter_side=None, interpolation="bicubic")
VISION, TEXT = "vision_encoder.model.", "text_encoder."
# These hold the same two encoders again, with the temperature and a language model's output layer.
TRAINING_ONLY = ("model.", "language_model.")
WORD_ROWS = "embedding.weight"


class Cvcl(Kind):
    sweep_usage = "GLOB"
    libraries = (*Kind.libraries, "timm")

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        return replace(super().parse(spec, where), resize=RESIZE)

    def reads_text(self, spec: ModelSpec) -> bool:
        return True

    def build(self, spec: ModelSpec, files: Files) -> Network:
        content = read_checkpoint(files.weights[0])
        tensors = tensors_in(content, spec.source)
        vision, text = under(VISION, tensors), under(TEXT, tensors)
        width = _embedding_width(spec, vision)
        extra = [name for name in tensors if not name.startswith((VISION, TEXT, *TRAINING_ONLY))]
        require_fit(spec.source, "CVCL", missing=[], extra=extra, misshapen=[])

        def images() -> Tower:
            return loaded_tower(spec, vision, width)

        settings = _text_settings(content)
        vocabulary = _vocabulary(settings)
        refusal = _refusal(settings, text, vocabulary)
        if refusal or vocabulary is None:
            refusal = f"{spec.source} {refusal}, so only its prototype cases run. {WRAP_IT}"
            return Network(
                images=images, text_ability=TextAbility(refusal=refusal, vocabulary=vocabulary)
            )
        texts = _mean_of_rows(spec, text, vocabulary, width)
        return Network(images=images, texts=texts, text_ability=TextAbility(vocabulary=vocabulary))


KIND = Cvcl()


def _embedding_width(spec: ModelSpec, vision: Tensors) -> int:
    for last_layer in ("fc.weight", "head.weight"):
        if last_layer in vision:
            return len(vision[last_layer])
    if "0.weight" in vision:
        raise ModelError(
            f"{spec.source} has CVCL's spatial layout, which gives a map of embeddings for each "
            f"image. Only the flat layout runs here. {WRAP_IT}"
        )
    raise ModelError(
        f"{spec.source} is not in CVCL's layout: it has no tensor {VISION}fc.weight. Check the "
        f"file and the kind. {WRAP_IT}"
    )


def _text_settings(content: Any) -> dict[str, Any]:
    """The attributes of the text encoder, which Lightning pickles whole."""
    saved = content.get("hyper_parameters")
    encoder = saved.get("text_encoder") if isinstance(saved, dict) else None
    return dict(getattr(encoder, "__dict__", {}))


def _vocabulary(settings: dict[str, Any]) -> dict[str, int] | None:
    vocabulary = settings.get("vocab")
    if not isinstance(vocabulary, dict) or UNKNOWN_WORD not in vocabulary:
        return None
    return {str(word): int(row) for word, row in vocabulary.items()}


def _refusal(settings: dict[str, Any], text: Tensors, vocabulary: dict[str, int] | None) -> str:
    kind = settings.get("text_encoder", "embedding")
    if kind != "embedding":
        return f"has a text encoder of the type {kind}, not the mean of word rows"
    if others := sorted(text.keys() - {WORD_ROWS}):
        return f"has a text encoder with more than word rows ({others[0]})"
    if vocabulary is None:
        return f"holds no vocabulary with the word {UNKNOWN_WORD}"
    return ""


def _mean_of_rows(spec: ModelSpec, text: Tensors, vocabulary: dict[str, int], width: int) -> Tower:
    def tokens(prompt: str) -> torch.Tensor:
        words = words_of(prompt) or [UNKNOWN_WORD]
        return torch.tensor([vocabulary.get(word, vocabulary[UNKNOWN_WORD]) for word in words])

    rows = torch.nn.EmbeddingBag(len(vocabulary), width, mode="mean")
    encoder = torch.nn.ModuleDict({"embedding": rows})
    load_strictly(encoder, text, spec.source, "its own vocabulary and image encoder")
    return Tower(prepare=tokens, module=rows, fixed_shape=False)
