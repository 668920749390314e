"""Loads a chat model, and sets its vision tower apart so that a runtime can take it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
import transformers
from torch.utils import _pytree as pytree
from transformers.modeling_outputs import BaseModelOutputWithPooling

from attr_eval.errors import ModelError
from attr_eval.models.encoder import Floats, TextAbility
from attr_eval.models.files import Files, staged
from attr_eval.models.kinds.hf import load_config, load_model
from attr_eval.models.kinds.vlm.conversation import Conversation, Inputs
from attr_eval.models.layers import blank_image, find_layers
from attr_eval.models.network import Network, Tower
from attr_eval.models.spec import ModelSpec

UNREAD_OUTPUTS = {"last_hidden_state", "hidden_states", "attentions"}


class VisionTower(torch.nn.Module):
    """From an image's pixels to all that the language model is given of it, in one row.

    The processor's other inputs, such as masks and grid sizes, are constants here.
    """

    def __init__(self, model: Any, inputs: Inputs) -> None:
        super().__init__()
        self.model = model
        self._shape = inputs["pixel_values"].shape
        taken = inspect.signature(model.get_image_features).parameters.keys() - {"pixel_values"}
        self._constants = {name: value for name, value in inputs.items() if name in taken}
        self._layout: dict[str, Any] = {}  # Of the row. Any pass in PyTorch fills it in.
        self._output_class: Callable[..., Any] = BaseModelOutputWithPooling

    def fits(self, inputs: Inputs) -> bool:
        return inputs["pixel_values"].shape == self._shape and all(
            torch.equal(inputs[name], value) for name, value in self._constants.items()
        )

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        [pixels] = batch
        parts, tree = pytree.tree_flatten(self._features(pixels))
        if not self._layout:
            self._layout.update(tree=tree, shapes=[part.shape for part in parts])
        return torch.cat([part.flatten() for part in parts])[None]

    def _features(self, pixels: torch.Tensor) -> Mapping[str, Any]:
        constants = {name: value.to(pixels.device) for name, value in self._constants.items()}
        output = self.model.get_image_features(pixel_values=pixels, **constants, return_dict=True)
        self._output_class = type(output)
        return {name: value for name, value in output.items() if name not in UNREAD_OUTPUTS}

    def features(self, row: Floats, device: str) -> Any:
        """What the library's `get_image_features` would have returned."""
        shapes = self._layout["shapes"]
        parts = torch.split(torch.from_numpy(row).to(device), [shape.numel() for shape in shapes])
        shaped = [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
        return self._output_class(**pytree.tree_unflatten(shaped, self._layout["tree"]))

    def embedding(self, row: Floats) -> Floats:
        """The mean of the image's tokens."""
        parts = pytree.tree_leaves(self.features(row, "cpu").pooler_output)
        mean: Floats = torch.cat([part.flatten(end_dim=-2) for part in parts]).mean(0).numpy()
        return mean


class Idefics3Tower(VisionTower):
    """The library's own code looks for padding, in steps that cannot be exported. One tile has
    none, so its positions are the same for every image."""

    def __init__(self, model: Any, inputs: Inputs) -> None:
        super().__init__(model, inputs)
        embed = model.model.vision_model.embeddings
        zeros = torch.zeros(self._shape[1:], device=model.device)
        with torch.no_grad():
            patches = embed.patch_embedding(zeros)
            unpadded = torch.ones_like(patches[:, 0], dtype=torch.bool)
            positions = embed(zeros, unpadded) - patches.flatten(2).transpose(1, 2)
        self.positions = torch.nn.Buffer(positions)

    def _features(self, pixels: torch.Tensor) -> Mapping[str, Any]:
        vision = self.model.model.vision_model
        patches = vision.embeddings.patch_embedding(pixels[0]).flatten(2).transpose(1, 2)
        states = vision.encoder(inputs_embeds=patches + self.positions).last_hidden_state
        return {"pooler_output": list(self.model.model.connector(vision.post_layernorm(states)))}


@dataclass(frozen=True, kw_only=True)
class ChatNetwork(Network):
    conversation: Conversation


def vision_tower(model: Any, inputs: Inputs) -> Tower:
    """For images of which the processor makes inputs like these. It is given their pixels."""
    is_idefics = model.config.model_type in {"idefics3", "smolvlm"}
    module = (Idefics3Tower if is_idefics else VisionTower)(model, inputs)
    # A grid's size steers the computation, which cannot be exported.
    return Tower(prepare=lambda it: it, module=module, fixed_shape="image_grid_thw" not in inputs)


def load_chat_network(spec: ModelSpec, files: Files) -> ChatNetwork:
    config = load_config(spec, files)
    refused = f"{spec.name}: the kind vlm does not run {spec.source} ({config.model_type})"
    model_class = transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(type(config), None)
    if model_class is None:
        raise ModelError(f"{refused}, which writes no text about images. Give it as hf:WHERE.")
    takes_features = "mm_encoder_outputs" in inspect.signature(model_class.forward).parameters
    if config.is_encoder_decoder or not takes_features:
        raise ModelError(f"{refused}, which does not read an image as tokens before the question.")
    with staged([*files.preprocessing, *files.tokenizer]) as folder:
        config.save_pretrained(folder)
        processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    if not processor.chat_template:
        raise ModelError(f"{refused}, which has no chat template. Add its chat_template.jinja.")
    config.architectures = [model_class.__name__]
    model = load_model(spec, config, files).eval()
    conversation = Conversation(model, processor)

    def images() -> Tower:
        inputs = conversation.inputs(blank_image())
        tower = vision_tower(model, inputs)
        return replace(tower, layers=find_layers(tower.module, inputs["pixel_values"][None]))

    refusal = f"{spec.name} is a chat model, which embeds no prompt."
    return ChatNetwork(
        images=images, conversation=conversation, text_ability=TextAbility(refusal=refusal)
    )
