"""Chat models of the transformers library, which answer a question about an image."""

from dataclasses import replace

from attr_eval.models.files import Files
from attr_eval.models.kinds.hf import Transformers
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.kinds.vlm.network import load_chat_network
lazy from attr_eval.models.network import Network

# Name here every choice of this package that moves a score, since the cache's key holds them.
SETTINGS = ("one tile", "mean of the image's tokens", "answers with and without a capital")


class Chat(Transformers):
    is_chat = True
    further_files = ("chat_template.jinja", "chat_template.json", "video_preprocessor_config.json")

    def reads_text(self, spec: ModelSpec) -> bool:
        return True

    def has_tokenizer(self, config: object) -> bool:
        return True

    def files(self, spec: ModelSpec, hub: Hub) -> Files:
        note = f"{spec.name} is a chat model: it is asked fixed questions, and no --prompt applies."
        return replace(super().files(spec, hub), settings=SETTINGS, notes=(note,))

    def build(self, spec: ModelSpec, files: Files) -> Network:
        return load_chat_network(spec, files)


KIND = Chat()
