"""From a value and a class to the text that a model is given."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from attr_eval.core.run import ProtocolRecord
from attr_eval.core.trials import PROTOCOL_VERSION
from attr_eval.embeddings.embedder import Embedder
from attr_eval.errors import OptionError
from attr_eval.measuring.word_map import read_word_map
from attr_eval.models.vocabulary import words_of
from attr_eval.options import DEFAULT_PROMPT, Options
from attr_eval.stimuli.sources import Source

PLACEHOLDER = re.compile(r"\{(.*?)\}|[{}]")  # A lone brace counts as a wrong one.


@dataclass(frozen=True)
class Wording:
    templates: tuple[str, ...]
    word_map: Mapping[str, str]  # From a label to the words that stand for it, where they differ.

    @classmethod
    def of(cls, options: Options, sources: Iterable[Source]) -> Self:
        for template in options.prompts:
            if set(PLACEHOLDER.findall(template)) != {"value", "class"}:
                raise OptionError(
                    f"Cannot use --prompt {template!r}. It needs {{value}} and {{class}}, and no "
                    'other braces, as in "a photo of a {value} {class}".'
                )
        # Sorted, so that two runs with the same prompts agree whatever their order.
        templates = tuple(sorted({*options.prompts})) or (DEFAULT_PROMPT,)
        return cls(templates, read_word_map(options.words, sources) if options.words else {})

    @property
    def is_default(self) -> bool:
        return self.templates == (DEFAULT_PROMPT,) and not self.word_map

    def record(self) -> ProtocolRecord:
        prompt = list(self.templates) if self.templates[1:] else self.templates[0]
        return ProtocolRecord(version=PROTOCOL_VERSION, prompt=prompt, words=dict(self.word_map))

    def word(self, label: str) -> str:
        return self.word_map.get(label, label)

    def prompts(self, words: Iterable[tuple[str, str]]) -> list[str]:
        """Each value and class in every template. An empty one leaves no gap."""
        return [
            " ".join(template.format_map(filling).split())
            for value, class_name in words
            for filling in [{"value": self.word(value), "class": self.word(class_name)}]
            for template in self.templates
        ]


def unknown_words(embedder: Embedder, prompts: Iterable[str]) -> list[str]:
    vocabulary = embedder.text_ability().vocabulary
    if vocabulary is None:
        return []
    return sorted({word for prompt in prompts for word in words_of(prompt)} - vocabulary.keys())
