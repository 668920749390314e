"""What a family's loader hands to the runtimes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from attr_eval.models.encoder import TextAbility


@dataclass(frozen=True)
class Layer:
    """A part of a tower, whose output the runtimes average over space.

    The tower must call `module` once in each pass. It returns a tensor with the batch axis first,
    or a tuple that begins with one. Its channels are the last axis, as in a sequence of tokens
    (class tokens count like the others) or Swin's maps, unless `channels_first`, as in a ResNet's.
    """

    module: torch.nn.Module
    channels_first: bool = False


@dataclass(frozen=True, kw_only=True)
class Tower:
    prepare: Callable[[Any], torch.Tensor]  # One image or prompt to its input, with no batch axis.
    module: torch.nn.Module  # A batch of inputs of one shape to a row for each.
    fixed_shape: bool = True  # All inputs have the same shape, as a converted graph needs.
    layers: Mapping[str, Layer] = field(default_factory=dict)  # Parts of `module`, shallow first.


@dataclass(frozen=True, kw_only=True)
class Network:
    images: Callable[[], Tower]  # Called once, if images are asked for. It reads no file.
    texts: Tower | None = None
    text_ability: TextAbility = field(default_factory=TextAbility)


class Call(torch.nn.Module):
    """Makes a module of one way to call a library's model."""

    def __init__(self, model: Any, call: Callable[[Any, torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.model = model
        self._call = call

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return self._call(self.model, batch)
