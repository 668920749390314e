"""A baseline: the embedding is the image itself, scaled down."""

import numpy as np
from PIL import Image

from attr_eval.models.custom import CustomEncoder
from attr_eval.models.encoder import Encoder, Floats
from attr_eval.models.files import Files
from attr_eval.models.kind import Kind, versions_of
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec

SIDE = 32


class Pixels(Kind):
    libraries = ("pillow",)

    def files(self, spec: ModelSpec, hub: Hub) -> None:
        return None

    def fingerprint(self, spec: ModelSpec, files: Files | None, precision: str) -> dict[str, str]:
        return {
            "weights": "none",
            "architecture": "red, green and blue from -1 to 1",
            "preprocessing": f"averaged to {SIDE} × {SIDE}",
            "tokenizer": "none",
            "precision": "fp32",
            "libraries": versions_of(*self.libraries),
        }

    def encoder(self, spec: ModelSpec) -> Encoder:
        return CustomEncoder(spec.name, self)

    def encode_images(self, images: list[Image.Image]) -> Floats:
        small = [image.resize((SIDE, SIDE), Image.Resampling.BOX) for image in images]
        rows = np.array(small, dtype=np.float32).reshape(len(images), -1)
        return rows / 127.5 - 1  # Centered, or a black image would have no direction.


KIND = Pixels()
