"""Steps that the tests of this folder share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from attr_eval.models.catalog import choose_models, parse_model
from attr_eval.models.model import locate

ROOT = Path(__file__).parents[2]
PROMPTS = ["red apple", "ball", "a small blue bird", "green tree", "a bumpy ring"]


def pictures(count, size=(90, 60), seed=0):
    """Smooth blotches, not square, so that a wrong resize or crop shows."""
    coarse = np.random.default_rng(seed).integers(0, 256, (count, 6, 9, 3), dtype=np.uint8)
    return [Image.fromarray(pixels).resize(size) for pixels in coarse]


def added(text, precision="fp32"):
    return locate(parse_model("mine", text), precision)


def with_weights(name, path):
    return locate(choose_models([], [f"{name}={path}"])[name])


def image_rows(model, images, **options):
    return np.concatenate(list(model.load("cpu", **options).embed_images(images)))


def layer_rows(model, images):
    blocks = list(model.load("cpu").embed_layers(images))
    return {layer: np.concatenate([block[layer] for block in blocks]) for layer in blocks[0]}


def text_rows(model, prompts):
    return np.concatenate(list(model.load("cpu").embed_texts(prompts)))


def distance(rows, expected):
    """The largest distance between two rows, as a share of the expected row's length."""
    expected = expected.detach().numpy() if isinstance(expected, torch.Tensor) else expected
    assert rows.shape == expected.shape
    assert rows.dtype == np.float32
    return (np.linalg.norm(rows - expected, axis=1) / np.linalg.norm(expected, axis=1)).max()


def run_python(code, **variables):
    """Run code in a new process, and return what it prints. None removes a variable."""
    merged = {**os.environ, **variables}
    environment = {name: str(value) for name, value in merged.items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
