"""A chat model's answers. They are found in the pass that embeds an image, and stored alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
from PIL.Image import Image

from attr_eval.embeddings.embedder import Embedder
from attr_eval.embeddings.files import LazyImages
from attr_eval.embeddings.keys import text_key
from attr_eval.embeddings.pool import DevicePool, DeviceShare
from attr_eval.embeddings.store import Store
from attr_eval.errors import InvalidMeasurement, StorageError
from attr_eval.models.encoder import OUTPUT, ChatModel, Encoder, Exchange, Floats
from attr_eval.models.model import Model
from attr_eval.stimuli.table import LabelledImage

type Asked = tuple[LabelledImage, Exchange]


class Answerer(Embedder):
    def __init__(
        self, model: Model, pool: DevicePool, expected: Callable[[], Iterable[Asked]]
    ) -> None:
        """`expected` gives all that the run will ask. A run from the cache never calls it."""
        super().__init__(model, pool)
        self._expected_questions = expected
        self._answers = Store(self._folder / "answers", scaled=False)
        self._wanted: dict[str, set[Exchange]] = defaultdict(set)  # By the image's key.
        self._known: dict[tuple[str, Exchange], float] = {}

    def log_probabilities(self, asked: Sequence[Asked]) -> Floats:
        pairs = [(image.key, exchange) for image, exchange in asked]
        if new := [pair for pair in pairs if pair not in self._known]:
            keys = [_key(*pair) for pair in new]
            self._known.update(zip(new, self._read(keys, asked)[:, 0].tolist(), strict=True))
        return np.array([self._known[pair] for pair in pairs], dtype=np.float32)

    def _read(self, keys: list[str], asked: Sequence[Asked]) -> Floats:
        rows = self._answers.read(keys)
        for _ in range(3):  # Later turns replace shards that were found damaged, or pruned.
            if rows is not None:
                break
            self._want(asked)
            self._embed({"images": {image.key: image for image, _ in asked}})
            if not self._answers.unusable.isdisjoint(keys):
                raise InvalidMeasurement(
                    f"{self.model.spec.name} gave NaN or infinity for some of its answers. Check "
                    "its weights, and try --precision fp32."
                )
            rows = self._answers.read(keys)
        if rows is None:
            raise StorageError(
                f"Answers cannot be read back from the cache: {self._answers.trouble}. Check its "
                "disk, or move it with ATTR_EVAL_CACHE."
            )
        return rows

    def _want(self, asked: Iterable[Asked]) -> None:
        for image, exchange in asked:
            self._wanted[image.key].add(exchange)

    def _unanswered(self, image_keys: Iterable[str]) -> dict[str, dict[str, Exchange]]:
        """For each image that has any, its missing exchanges under their keys."""
        expected, self._expected_questions = self._expected_questions, list
        self._want(expected())
        pairs = {_key(key, it): (key, it) for key in image_keys for it in sorted(self._wanted[key])}
        unanswered: dict[str, dict[str, Exchange]] = defaultdict(dict)
        for key in self._answers.missing(list(pairs)):
            if key not in self._answers.unusable:
                image_key, exchange = pairs[key]
                unanswered[image_key][key] = exchange
        return unanswered

    def _missing(self, stores: Mapping[str, Store], keys: list[str]) -> list[str]:
        return sorted({*super()._missing(stores, keys), *self._unanswered(keys)})

    def _load(self, device: DeviceShare) -> Encoder:
        model = cast(ChatModel, super()._load(device))
        return cast(Encoder, _Asking(model, self._unanswered, self._answers))


class _Asking:
    """An encoder that also has its model answer whatever is open about each image."""

    def __init__(
        self,
        model: ChatModel,
        unanswered: Callable[[list[str]], dict[str, dict[str, Exchange]]],
        store: Store,
    ) -> None:
        self._model = model
        self._unanswered = unanswered
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def expect(self, count: int) -> None:
        self._model.expect(count)

    def embed_images(self, images: Sequence[Image]) -> Iterator[Floats]:
        return (rows[OUTPUT] for rows in self.embed_layers(images))

    def embed_layers(self, images: Sequence[Image]) -> Iterator[dict[str, Floats]]:
        assert isinstance(images, LazyImages)
        image_keys = [cast(LabelledImage, source).key for source in images.sources]
        unanswered = self._unanswered(image_keys)
        waiting = [unanswered.get(key, {}) for key in image_keys]
        for rows, answers in self._model.answer(images, [list(it.values()) for it in waiting]):
            if keys := [key for each in waiting[: len(answers)] for key in each]:
                self._store.add(keys, np.concatenate(answers)[:, None])
            del waiting[: len(answers)]
            yield rows


def _key(image_key: str, exchange: Exchange) -> str:
    return text_key(repr((image_key, *exchange)))
