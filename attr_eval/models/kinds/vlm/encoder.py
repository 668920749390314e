"""Runs a chat model: its vision tower on the fastest runtime, then its language model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched
from typing import cast

import numpy as np
from PIL.Image import Image

from attr_eval.errors import ModelError
from attr_eval.machine.threads import usable_cores
from attr_eval.models.eager import computing
from attr_eval.models.encoder import OUTPUT, Answered, Exchange, Floats, Runtime
from attr_eval.models.kinds.vlm.conversation import Conversation, Inputs
from attr_eval.models.kinds.vlm.network import ChatNetwork, VisionTower, vision_tower
from attr_eval.models.network import Tower
from attr_eval.models.quiet import quietly
from attr_eval.models.runner import NetworkEncoder, Sizes, TowerRunner, log

# The largest difference from the log-probability that a plain forward pass gives.
TOLERANCES = {"fp32": 1e-3, "bf16": 1.0, "fp16": 1.0}
IMAGES_PER_CORE = 4
SIZES = Sizes(graph_batch=1, cpu_batch=1, block=1, threads=1)


class ChatEncoder(NetworkEncoder):
    _is_checked = False
    _latest: TowerRunner | None = None

    @cached_property
    def layers(self) -> list[str]:
        return list(self._tower.layers)

    @property
    def runtime(self) -> Runtime:
        return (self._latest or self._images).runtime

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        return (block.rows for block in self.answer(images, [()] * len(images)))

    def answer(
        self, images: Sequence[Image], exchanges: Sequence[Sequence[Exchange]]
    ) -> Iterator[Answered]:
        """The two halves take turns, a few images at a time, since each uses every core."""
        size = IMAGES_PER_CORE * usable_cores() if self._device == "cpu" else 1
        with self._running("images"):
            for block in batched(range(len(images)), size, strict=False):
                with quietly():
                    inputs = [self._conversation.inputs(images[at]) for at in block]
                seen = self._see(inputs, max(self._expected, len(images)))
                answers = [
                    self._answer(images, at, exchanges[at], each, tower, rows[OUTPUT][0])
                    for at, each, (tower, rows) in zip(block, inputs, seen, strict=True)
                ]
                for tower, rows in seen:
                    rows[OUTPUT] = tower.embedding(rows[OUTPUT][0])[None]
                joined = {
                    layer: np.concatenate([rows[layer] for _, rows in seen]) for layer in seen[0][1]
                }
                yield Answered(joined, answers)

    def _see(self, inputs: list[Inputs], count: int) -> list[tuple[VisionTower, dict[str, Floats]]]:
        """For each image, its tower and what that gives. Only the usual shape has a graph."""
        usual = cast(VisionTower, self._tower.module)
        pixels = [each["pixel_values"] for each in inputs if usual.fits(each)]
        rows = iter(list(self._images.embed(pixels, count, log.warning)))
        seen = []
        for each in inputs:
            if usual.fits(each):
                self._latest = self._images
                seen.append((usual, next(rows)))
                continue
            tower = vision_tower(self._conversation.model, each)
            tower = replace(tower, fixed_shape=False, layers=self._tower.layers)
            self._latest = self._runner("images", tower, SIZES)
            [own] = self._latest.embed([each["pixel_values"]], 1, log.warning)
            seen.append((cast(VisionTower, tower.module), own))
        return seen

    def _answer(
        self,
        images: Sequence[Image],
        at: int,
        exchanges: Sequence[Exchange],
        inputs: Inputs,
        tower: VisionTower,
        row: Floats,
    ) -> Floats:
        if not exchanges:
            return np.empty(0, dtype=np.float32)
        with computing(self._device, self._precision), quietly():
            features = tower.features(row, self._device)
            found = self._conversation.log_probabilities(inputs, features, exchanges).cpu().numpy()
            if not self._is_checked:
                self._check(images[at], exchanges[-1], found[-1])
        return found

    def _check(self, image: Image, exchange: Exchange, found: float) -> None:
        """Families differ in how they go on from a prefix, and few were ever tried here."""
        expected = self._conversation.plain_log_probability(image, exchange)
        if abs(found - expected) > TOLERANCES[self._precision]:
            raise ModelError(
                f"{self._spec.name} gives an answer the log-probability {found:.4f} when its "
                f"questions share an image, and {expected:.4f} in a plain forward pass, so its "
                "scores would not be its own. Try --precision fp32, or select its prototype cases."
            )
        self._is_checked = True

    @property
    def _conversation(self) -> Conversation:
        return cast(ChatNetwork, self._network).conversation

    @cached_property
    def _tower(self) -> Tower:
        build = self._network.images
        with self._loading():
            return build()

    @cached_property
    def _images(self) -> TowerRunner:
        return self._runner("images", self._tower, SIZES)
