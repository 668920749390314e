"""What embeddings are stored under: always content, and never a name or a path."""

from importlib.metadata import version

from attr_eval.models.model import Model
from attr_eval.stimuli import pixels
from attr_eval.storage.digests import digest_of, digest_of_bytes


def model_key(model: Model, device_kind: str) -> str | None:
    """None if nothing says when the model's embeddings go stale."""
    openvino = version("openvino") if device_kind == "cpu" else ""
    return model.key and digest_of([model.key, device_kind, openvino, pixels.DECODER_VERSION])


def text_key(text: str) -> str:
    return digest_of_bytes(text.encode())
