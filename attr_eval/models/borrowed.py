"""Runs a caller's own torch.nn.Module, perhaps during training, and leaves it as found."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Any

import torch
from PIL.Image import Image

from attr_eval.errors import ModelError, OptionError, unknown
from attr_eval.models.custom import OUTPUT_KEY
from attr_eval.models.eager import computing
from attr_eval.models.encoder import Floats
from attr_eval.models.layers import blank_image, find_layers, first_tensor
from attr_eval.models.network import Layer


class BorrowedModule:
    """It has no fingerprint, since nothing says when the weights or the transform change."""

    def __init__(self, module: Any, transform: Callable[[Any], Any], names: Sequence[str]) -> None:
        self._module = module
        self._transform = transform
        self._names = [names] if isinstance(names, str) else list(names)
        known = dict(module.named_modules())
        for name in self._names:
            if name not in known:
                raise OptionError(unknown("submodule", name, filter(None, known)))

    @property
    def layers(self) -> list[str]:
        return list(self._layers)

    @cached_property
    def _layers(self) -> dict[str, Layer]:
        with self._evaluating() as batch_of:
            return find_layers(self._module, batch_of([blank_image()]), self._names)

    def encode_images(self, images: list[Image]) -> Floats:
        return self._encode(images, {})[OUTPUT_KEY]

    def encode_layers(self, images: list[Image]) -> dict[str, Floats]:
        return self._encode(images, self._layers)

    def _encode(self, images: list[Image], layers: dict[str, Layer]) -> dict[str, Floats]:
        rows: dict[str, torch.Tensor] = {}

        def keep(name: str, module: object, inputs: object, output: object) -> None:
            states = first_tensor(output)
            assert states is not None
            states = states.movedim(1, -1) if layers[name].channels_first else states
            rows[name] = states.reshape(len(states), -1, states.shape[-1]).float().mean(dim=1)

        with self._evaluating() as batch_of, ExitStack() as hooks:
            for name, layer in layers.items():
                hooks.enter_context(layer.module.register_forward_hook(partial(keep, name)))
            output = self._module(batch_of(images))
        # Pooling often leaves axes of length 1 behind.
        if not isinstance(output, torch.Tensor) or output.shape[2:].numel() != 1:
            shape = f" of shape {list(output.shape)}" if isinstance(output, torch.Tensor) else ""
            raise ModelError(
                f"{type(self._module).__name__} returns a {type(output).__name__}{shape}. Wrap it "
                "in a module that returns a tensor with one row for each image."
            )
        rows[OUTPUT_KEY] = output.flatten(1)
        return {name: tensor.float().cpu().numpy() for name, tensor in rows.items()}

    @contextmanager
    def _evaluating(self) -> Iterator[Callable[[list[Image]], torch.Tensor]]:
        """Gives a function from images to a batch, on the module's device and in its precision."""
        tensors = chain(self._module.parameters(), self._module.buffers())
        like = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0))

        def batch_of(images: list[Image]) -> torch.Tensor:
            batch = torch.stack([self._transform(image) for image in images]).to(like.device)
            return batch.to(like.dtype) if batch.is_floating_point() else batch

        parts = self._module.named_modules(remove_duplicate=False)
        modes = [(part, part.training) for _, part in parts]
        try:
            self._module.eval()
            with computing(str(like.device), "fp32"):
                yield batch_of
        finally:
            # Through `train`, which a module may extend, and parents first, since it recurses.
            for part, was_training in modes:
                if part.training != was_training:
                    part.train(was_training)
