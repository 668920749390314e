"""Which of the benchmark's words a model has heard, and how often."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from attr_eval.core.run import VocabularyRecord, Word
from attr_eval.errors import NotMeasurable, OptionError
from attr_eval.measuring.harness import Harness
from attr_eval.stimuli.design import CLASSES, COLORS, SIZE_SYNONYMS, SIZES, TEXTURES
from attr_eval.storage.settings import problems

MAX_BYTES = 64 * 2**20
WORDS = {
    "color": COLORS,
    "size": (*SIZES, *SIZE_SYNONYMS),
    "texture": (*TEXTURES, "rough"),
    "class": CLASSES,
}


def read_vocabulary(path: Path) -> VocabularyRecord:
    expected = 'Give a JSON object from word to frequency rank, such as {"ball": 71}.'
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OptionError(f"{path} is over {MAX_BYTES >> 20} MiB. {expected}")
        ranks = TypeAdapter(dict[str, int]).validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise OptionError(f"{path} is not in UTF-8. {expected}") from error
    except ValidationError as error:
        raise OptionError(f"{path}: {problems(error)[0]}. {expected}") from error
    # Counts in place of ranks would turn the commonest words into the rarest.
    if not ranks or len(set(ranks.values())) < len(ranks) or max(ranks.values()) > len(ranks):
        raise OptionError(f"{path} does not number its words one after another. {expected}")
    return _analyse(ranks, path.name)


def vocabulary_of(harness: Harness, model: str = "cvcl") -> VocabularyRecord:
    """From --vocabulary, or else the model's own. The run records it."""
    if file := harness.options.vocabulary:
        harness.vocabulary = read_vocabulary(Path(file).expanduser())
        return harness.vocabulary
    try:
        embedder = harness.embedder(model)
    except NotMeasurable as error:
        raise NotMeasurable(f"{error} Or give its words with --vocabulary vocab.json.") from error
    if (ranks := embedder.text_ability().vocabulary) is None:
        raise NotMeasurable(f"{model} holds no list of words. Give --vocabulary vocab.json.")
    harness.vocabulary = _analyse(ranks, embedder.model.spec.source)
    return harness.vocabulary


def _analyse(ranks: Mapping[str, int], source: str) -> VocabularyRecord:
    words = [
        Word.model_validate({"word": word, "kind": kind, "rank": ranks.get(word)})
        for kind, group in WORDS.items()
        for word in group
    ]
    return VocabularyRecord(source=source, size=len(ranks), words=words)
