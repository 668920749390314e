"""A model's vectors for some trials, if they differ enough for a score to mean anything."""

from collections.abc import Sequence

import numpy as np

from attr_eval.core.case import OUTPUT
from attr_eval.core.trials import Floats, unit
from attr_eval.embeddings.embedder import Embedder
from attr_eval.errors import InvalidMeasurement
from attr_eval.measuring.prompts import unknown_words
from attr_eval.stimuli.table import LabelledImage

MIN_VARIANCE = 1e-7  # Under this, unit vectors differ by little more than rounding.


def image_vectors(embedder: Embedder, images: Sequence[LabelledImage], layer: str) -> Floats:
    vectors = embedder.images(images, "" if layer == OUTPUT else layer)
    _require_variety(vectors, embedder, "image")
    return vectors


def prompt_vectors(embedder: Embedder, prompts: Sequence[str], ensemble: int) -> Floats:
    """A unit vector for each `ensemble` prompts in a row: the direction of their mean."""
    if not prompts:
        return np.empty((0, 0), dtype=np.float32)
    vectors = embedder.prompts(prompts)
    if len({*prompts}) > 1 and not unknown_words(embedder, prompts):  # Those are rightly all alike.
        _require_variety(vectors, embedder, "prompt")
    if ensemble == 1:
        return vectors
    return unit(vectors.reshape(-1, ensemble, vectors.shape[1]).mean(axis=1))


def _require_variety(vectors: Floats, embedder: Embedder, what: str) -> None:
    blocks = np.array_split(vectors, 1 + len(vectors) // 1024)
    variance = sum(float(np.square(block - vectors[0]).sum()) for block in blocks) / len(vectors)
    if variance < MIN_VARIANCE:
        raise InvalidMeasurement(
            f"{embedder.model.spec.name} gives every {what} the same embedding, so any score "
            "would be chance. Check that its weights are trained ones."
        )
