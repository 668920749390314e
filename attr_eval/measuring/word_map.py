"""Reads --words: the words that stand for some labels in prompts, questions and answers."""

from collections.abc import Iterable
from pathlib import Path

from attr_eval.errors import OptionError, StimulusError, listed, unknown
from attr_eval.stimuli.design import CLASSES, COLORS, SIZE_SYNONYMS, SIZES, TEXTURES
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet
from attr_eval.stimuli.sources import Source
from attr_eval.stimuli.table import ImageSet

# The paper's class names are those of folders.
ENGLISH = {
    "babushkadolls": "nesting dolls",
    "bonzai": "bonsai",
    "dumbell": "dumbbell",
    "goggle": "goggles",
    "handheldgame": "handheld game",
    "nailpolish": "nail polish",
    "powerstrip": "power strip",
    "saltandpeppershake": "salt and pepper shakers",
    "sippycup": "sippy cup",
    "sodacan": "soda can",
    "tennisracquet": "tennis racket",
    "wineglass": "wine glass",
}


def read_word_map(where: str, sources: Iterable[Source]) -> dict[str, str]:
    if where == "english":
        return ENGLISH
    path, labels = Path(where).expanduser(), _labels(sources)
    try:
        sheet = Sheet(path, ["label", "word"], aliases={"labels": "label", "words": "word"})
        rows = list(sheet)
    except StimulusError as error:
        raise OptionError(f"--words: {error}") from error
    words: dict[str, str] = {}
    for number, cells in rows:
        # As a class or as a value, which is spelled by further rules.
        spellings = [clean_label(cells["label"], column) for column in ("class", "color")]
        label, word = next((it for it in spellings if it in labels), ""), cells["word"]
        if not label:
            sheet.problems.append((number, unknown("label", cells["label"], labels)))
        elif not (word := clean_label(word, "class")):
            sheet.problems.append((number, f"has no word for {label!r}"))
        elif words.setdefault(label, word) != word:
            sheet.problems.append((number, f"gives {label!r} a second word"))
    if sheet.problems or not words:
        problems = [f"row {number}: {problem}" for number, problem in sorted(sheet.problems)]
        raise OptionError(
            f"Correct the word map {path}:\n{listed(problems or ['it has only a header'])}"
        )
    return {label: word for label, word in sorted(words.items()) if word != label}


def _labels(sources: Iterable[Source]) -> set[str]:
    """A mistyped label would otherwise change nothing, and go unseen."""
    labels = {*CLASSES, *COLORS, *SIZES, *SIZE_SYNONYMS, *TEXTURES}
    for source in sources:
        labels.update(source.classes)
        if isinstance(source, ImageSet):
            labels.update(*map(source.column, source.attributes))
    return labels - {""}
