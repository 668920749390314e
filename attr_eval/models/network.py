"""What a family's loader hands to the runtimes."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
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


class WithLayers(torch.nn.Module):
    """Gives a tower's output, then each layer's mean over space.

    The means cost next to nothing, and are always taken, so that asking for them cannot move the
    output. If any layer is not as `Layer` says, the output comes alone.
    """

    def __init__(self, tower: Tower) -> None:
        super().__init__()
        self.module = tower.module
        self._layers = list(tower.layers.values())

    def forward(self, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        means: list[list[torch.Tensor]] = [[] for _ in self._layers]
        with ExitStack() as hooks:
            for layer, found in zip(self._layers, means, strict=True):
                hook = partial(_record_mean, found, layer.channels_first)
                hooks.enter_context(layer.module.register_forward_hook(hook))
            output = self.module(batch)
        if all(len(found) == 1 and len(found[0]) == len(batch) for found in means):
            return output, *(mean for [mean] in means)
        return (output,)


def _record_mean(
    found: list[torch.Tensor], channels_first: bool, _module: object, _inputs: object, output: Any
) -> None:
    values = output[0] if isinstance(output, tuple | list) else output
    if isinstance(values, torch.Tensor) and values.ndim > 1:
        space = range(2, values.ndim) if channels_first else range(1, values.ndim - 1)
        # A copy even with nothing to average, since the next layer may work in place.
        found.append(values.float().mean(list(space)) if space else values.clone())
