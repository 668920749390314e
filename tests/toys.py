"""Tiny images whose pixels spell their labels, and encoders that see just what a test wants."""

import csv
import hashlib
import itertools
import json
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

lazy from attr_eval.stimuli import export
lazy from attr_eval.stimuli.manifest import read_manifest
lazy from attr_eval.stimuli.standard import default_provenance
lazy from attr_eval.storage.checked import write_checked

COLORS = ["blue", "brown", "gray", "green", "orange", "pink", "purple", "red", "yellow"]
SIZES = ["small", "medium", "large"]
TEXTURES = ["smooth", "bumpy"]
CLASSES = ["apple", "bell", "camera", "rabbit"]
MEANINGS = {"little": "small", "tiny": "small", "big": "large", "huge": "large"}
WIDTH = 256
# Images that an encoder sees again: in a second batch, and in each process if it has a fingerprint.
CHECKED = 4


def design(classes=CLASSES, colors=COLORS, sizes=SIZES, textures=TEXTURES, variants="12"):
    columns = ("class", "color", "size", "texture", "variant")
    rows = itertools.product(classes, colors, sizes, textures, variants)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def picture_of(labels):
    text = json.dumps(labels).encode().ljust(192)
    return Image.frombytes("RGB", (8, 8), text)


def labels_in(image):
    return json.loads(image.tobytes())


def write_set(folder, rows=None, origin=None, draw=picture_of):
    """Write the images and their manifest. With an `origin`, the paper's ranges apply."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rows = design() if rows is None else rows
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["path", *rows[0]])
        writer.writeheader()
        for number, labels in enumerate(rows):
            draw({**labels, "id": number}).save(folder / f"{number}.png")
            writer.writerow({"path": f"{number}.png", **labels})
    if origin:
        images = read_manifest(folder / "manifest.csv")
        export.write_provenance(folder, default_provenance(origin, images.classes))
        write_checked(folder / export.CHECKSUMS, sorted(map(export.checksum, images.images)))
    return folder / "manifest.csv"


def direction(word):
    seed = int.from_bytes(hashlib.sha256(str(word).encode()).digest()[:8])
    return np.random.default_rng(seed).normal(size=WIDTH)


class Sees:
    """Each label adds a direction of its own, with the given weight. `id` is noise."""

    def __init__(self, fingerprint=None, **weights):
        self.fingerprint = fingerprint
        self.weights = weights
        self.images_seen = 0

    def vector(self, labels):
        parts = (
            weight * direction(labels[name.rstrip("_")]) for name, weight in self.weights.items()
        )
        return sum(parts, np.zeros(WIDTH))

    def encode_images(self, images):
        self.images_seen += len(images)
        if log := os.environ.get("TOY_LOG"):
            with Path(log).open("a") as file:
                file.write("".join(f"{labels_in(image)['id']}\n" for image in images))
        time.sleep(float(os.environ.get("TOY_PAUSE", 0)))
        return np.array([self.vector(labels_in(image)) for image in images])

    def encode_texts(self, prompts):
        words = ([MEANINGS.get(word, word) for word in prompt.split()] for prompt in prompts)
        return np.array([sum(map(direction, each)) for each in words])


def good():
    return Sees("good", class_=1, color=1, size=1, texture=1, id=1)


def middling():
    return Sees("middling", class_=1, color=0.3, size=0.3, texture=0.3, id=2)


def color_blind():
    return Sees("color blind", class_=1, size=1, texture=1, id=1)


def unnamed():
    """No fingerprint, and other noise in every process."""
    encoder = Sees(class_=1, color=0.3, size=0.3, texture=0.3, id=2)
    salt = os.urandom(8)
    encoder.vector = lambda labels: Sees.vector(encoder, {**labels, "id": (labels["id"], salt)})
    return encoder


def as_the_environment_says():
    """Its weights change, and its fingerprint does not."""
    return Sees("one fingerprint", color=float(os.environ["TOY_COLOR"]), size=1, id=1)


def changing():
    """As if its checkpoint were overwritten between one worker's start and the next."""
    return Sees(str(os.getpid()), class_=1, color=1)


def broken():
    encoder = good()
    encoder.fingerprint = "broken"
    encoder.encode_images = lambda images: 1 / 0
    return encoder


def mute():
    encoder = good()
    encoder.fingerprint = "mute"
    encoder.encode_texts = lambda prompts: 1 / 0
    return encoder


def crashing():
    encoder = good()
    encoder.fingerprint = "crashing"
    encoder.encode_images = lambda images: os._exit(1)
    return encoder


class Pixels:
    """Works on any picture: its 6 × 6 thumbnail."""

    fingerprint = "pixels"

    def encode_images(self, images):
        return np.array([np.ravel(image.resize((6, 6), Image.BOX)) - 200.0 for image in images])
