"""Observers whose every cosine can be worked out on paper: each label has an axis of its own."""

import numpy as np
from toys import CLASSES, COLORS, SIZES, TEXTURES, direction, labels_in

AXES = [*CLASSES, *COLORS, *SIZES, *TEXTURES, "1", "2", "3"]


def vector(labels, weights):
    """`id` weighs noise, of about that length."""
    parts = [
        weight * (np.array(AXES) == labels.get(name.rstrip("_")))
        for name, weight in weights.items()
    ]
    noise = weights.get("id", 0) * direction(labels["id"])[:32] / 32**0.5
    return np.concatenate([sum(parts), noise])


class OneHot:
    def __init__(self, **weights):
        self.weights = weights

    def encode_images(self, images):
        return np.array([vector(labels_in(image), self.weights) for image in images])


class Speaking(OneHot):
    """Knows only the given words."""

    def __init__(self, words, **weights):
        super().__init__(**weights)
        self.words = words

    def encode_texts(self, prompts):
        known = [[it in self.words and it in prompt.split() for it in AXES] for prompt in prompts]
        return np.pad(np.array(known, dtype=float), [(0, 0), (0, 32)])


class Fading:
    """Color leads in the first layer, yields to form in the second, and is gone from the output."""

    fingerprint = "fading"
    layers = ("shallow", "deep")  # Not in the order of the alphabet.
    weights = {
        "shallow": {"color": 2, "variant": 1},
        "deep": {"color": 1, "variant": 2},
        "output": {"class": 1, "variant": 1},
    }

    def __init__(self):
        self.images_seen = 0

    def encode_layers(self, images):
        self.images_seen += len(images)
        return {name: OneHot(**it).encode_images(images) for name, it in self.weights.items()}

    def encode_images(self, images):
        return self.encode_layers(images)["output"]
