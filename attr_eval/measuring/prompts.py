"""From a value and a class to the text that a model is given."""

import re
from collections.abc import Iterable

from attr_eval.embeddings.embedder import Embedder
from attr_eval.errors import OptionError
from attr_eval.models.vocabulary import words_of

PLACEHOLDER = re.compile(r"\{(.*?)\}|[{}]")  # A lone brace counts as a wrong one.


def check_prompt(template: str) -> None:
    if set(PLACEHOLDER.findall(template)) != {"value", "class"}:
        raise OptionError(
            f"Cannot use --prompt {template!r}. It needs {{value}} and {{class}}, and no other "
            'braces, as in "a photo of a {value} {class}".'
        )


def prompts_of(words: Iterable[tuple[str, str]], template: str) -> list[str]:
    """A class test has no value, so its prompts close up the gap."""
    return [
        " ".join(template.format_map({"value": value, "class": class_name}).split())
        for value, class_name in words
    ]


def unknown_words(embedder: Embedder, prompts: Iterable[str]) -> list[str]:
    vocabulary = embedder.text_ability().vocabulary
    if vocabulary is None:
        return []
    return sorted({word for prompt in prompts for word in words_of(prompt)} - vocabulary.keys())
