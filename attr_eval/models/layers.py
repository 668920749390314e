"""Finds the stages or blocks of any image encoder, by watching one image pass through it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import groupby
from string import digits
from typing import Any

import torch
from PIL import Image
from torch import nn

from attr_eval.errors import ModelError
from attr_eval.models.network import Layer, Tower

MAX_STAGES = 8  # A convolutional network with a longer list has blocks there, not stages.

Shapes = dict[nn.Module, torch.Size]


def image_tower(
    prepare: Callable[[Any], torch.Tensor], module: nn.Module, fixed_shape: bool = True
) -> Tower:
    layers = find_layers(module.eval(), prepare(blank_image())[None])
    return Tower(prepare=prepare, module=module, fixed_shape=fixed_shape, layers=layers)


def blank_image() -> Image.Image:
    return Image.new("RGB", (224, 224), "gray")


def first_tensor(output: object) -> torch.Tensor | None:
    first = output[0] if isinstance(output, tuple) and output else output
    return first if isinstance(first, torch.Tensor) else None


def find_layers(
    module: nn.Module, example: torch.Tensor, names: Sequence[str] = ()
) -> dict[str, Layer]:
    """The submodules in `names`, or else the stages or blocks. `example` is a batch of one."""
    shapes = _output_shapes(module, example)
    if names:
        named = {module.get_submodule(name): name for name in names}
        for part in named.keys() - shapes.keys():
            raise ModelError(
                f"The submodule {named[part]} does not give one tensor for each image in a "
                "forward pass, so it cannot be a layer. Name another."
            )
        return {named[part]: _layer(part, shapes[part]) for part in shapes if part in named}
    spatial = {part: shape for part, shape in shapes.items() if len(shape) in {3, 4}}
    parts = _repeated_parts(module, spatial)
    runs = [list(run) for _, run in groupby(parts, key=spatial.__getitem__)]
    is_convolutional = all(_layer(part, spatial[part]).channels_first for part in parts)
    if is_convolutional and len(parts) > MAX_STAGES and len(runs) > 2:
        parts = [run[-1] for run in runs]
    word = "stage" if len(runs) > 1 and len(parts) <= max(MAX_STAGES, len(runs)) else "block"
    return {f"{word}{n}": _layer(part, spatial[part]) for n, part in enumerate(parts, start=1)}


def _output_shapes(module: nn.Module, example: torch.Tensor) -> Shapes:
    """Of the parts that are called once and keep the batch axis first, in the order they end."""
    outputs: dict[nn.Module, list[torch.Size]] = defaultdict(list)

    def record(part: nn.Module, inputs: object, output: object) -> None:
        tensor = first_tensor(output)
        outputs[part].append(torch.Size() if tensor is None else tensor.shape)

    with ExitStack() as hooks, torch.no_grad():
        for part in module.modules():
            hooks.enter_context(part.register_forward_hook(record))
        module(example)
    once = {part: shapes[0] for part, shapes in outputs.items() if len(shapes) == 1}
    return {part: shape for part, shape in once.items() if len(shape) > 1 and shape[0] == 1}


def _repeated_parts(module: nn.Module, spatial: Shapes) -> list[nn.Module]:
    """The outermost numbered siblings, such as layer1 to layer4, that make up most of the depth."""

    def depth(*parts: nn.Module) -> int:
        used = {inner for part in parts for inner in part.modules() if inner in spatial}
        return sum(bool(list(inner.parameters(recurse=False))) for inner in used)

    def ending(part: nn.Module) -> nn.Module:
        return ending(part[-1]) if isinstance(part, nn.ModuleList) and len(part) else part

    numbered = defaultdict(list)
    for name, child in module.named_children():
        if name[-1] in digits and ending(child) in spatial:
            numbered[name.rstrip(digits)].append(child)
    siblings = max(numbered.values(), key=lambda parts: depth(*parts), default=[])
    is_list = sum(depth(part) > 0 for part in siblings) > 1 or isinstance(module, nn.ModuleList)
    if siblings and is_list and 2 * depth(*siblings) >= depth(module):
        ends = set(map(ending, siblings))
        return [part for part in spatial if part in ends]
    for child in sorted(module.children(), key=depth, reverse=True):
        if parts := _repeated_parts(child, spatial):
            return parts
    return []


def _layer(part: nn.Module, shape: torch.Size) -> Layer:
    if len(shape) != 4:
        return Layer(part)
    _, first, second, third = shape
    if (first == second) != (second == third):  # The two equal axes are the square image's.
        return Layer(part, channels_first=second == third)
    has_linear = any(isinstance(inner, nn.Linear) for inner in part.modules())
    has_convolution = any(isinstance(inner, nn.Conv2d) for inner in part.modules())
    return Layer(part, channels_first=has_convolution or not has_linear)
