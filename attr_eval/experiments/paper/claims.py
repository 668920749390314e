"""The paper's nine claims, each as the conditions under which it holds."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, Task
from attr_eval.core.pooled import Pooled
from attr_eval.core.rows import ClaimResult
from attr_eval.core.run import VocabularyRecord
from attr_eval.experiments.paper.estimates import Condition, Estimate, beats, between
from attr_eval.models.catalog import PAPER_MODELS
from attr_eval.stimuli.design import COLORS, SIZE_SYNONYMS

INFANTS = ("cvcl", "dino_infant")
OTHERS = tuple(model for model in PAPER_MODELS if model not in INFANTS)
TEXT_MODELS = ("cvcl", "clip", "siglip")
Conditions = Iterator[Condition]


class Evidence(Protocol):
    """Both methods raise NotMeasurable for what is not there."""

    def pooled(self, task: Task) -> Pooled: ...

    def vocabulary(self) -> VocabularyRecord: ...


@dataclass(frozen=True)
class Claim:
    """One claim, or the part of one that concerns `models`."""

    number: int
    statement: str
    source: str
    test: Callable[..., Conditions]  # Takes the evidence, and then the models of a part.
    models: tuple[str, ...]
    is_part: bool = False
    first_needs: tuple[str, ...] = ()  # Fewer models that can already contradict it.

    @property
    def id(self) -> str:
        return "-".join([f"claim{self.number}", *(self.models if self.is_part else ())])

    def conditions(self, evidence: Evidence) -> Conditions:
        return self.test(evidence, *(self.models if self.is_part else ()))

    def pending(self) -> ClaimResult:
        models = list(self.models)
        return ClaimResult(id=self.id, number=self.number, statement=self.statement, models=models)


def _accuracy(evidence: Evidence, task: Task) -> Estimate:
    return Estimate.of(evidence.pooled(task))


def _by_value(evidence: Evidence, task: Task) -> dict[str, Estimate]:
    results = evidence.pooled(task).per_value.items()
    return {
        value: Estimate(each.accuracy, each.margin or 0)
        for value, each in results
        if each.accuracy is not None
    }


def _prototypes(evidence: Evidence, attribute: str, models: Sequence[str]) -> list[Estimate]:
    return [_accuracy(evidence, Task(model, attribute, "prototype")) for model in models]


def _synthetic_is_like_real(evidence: Evidence, model: str) -> Conditions:
    for mode in (BY_PROTOTYPE, BY_TEXT) if model in TEXT_MODELS else (BY_PROTOTYPE,):
        real = _accuracy(evidence, Task(model, "class", mode, images="photos"))
        synthetic = _accuracy(evidence, Task(model, "class", mode))
        yield between(f"gap between real and synthetic by {mode}", abs(real - synthetic), high=10)
        if mode == "prototype":
            yield between("prototype accuracy on real photos", real, low=80)
            yield between("prototype accuracy on synthetic images", synthetic, low=80)


def _infants_lead_on_size(evidence: Evidence) -> Conditions:
    infants, others = _prototypes(evidence, "size", INFANTS), _prototypes(evidence, "size", OTHERS)
    yield beats("lead of the weaker infant model over the best other", min(infants), max(others))


def _infants_trail_on_color(evidence: Evidence) -> Conditions:
    infants = _prototypes(evidence, "color", INFANTS)
    others = _prototypes(evidence, "color", OTHERS)
    yield beats("lead of the weakest other over the better infant model", min(others), max(infants))
    yield between("gap between the infant models", abs(infants[0] - infants[1]), high=10)


def _texture_is_alike(evidence: Evidence, *pair: str) -> Conditions:
    first, second = _prototypes(evidence, "texture", pair)
    yield between(f"gap between {' and '.join(pair)}", abs(first - second), high=10)


def _color_is_grounded(evidence: Evidence, model: str) -> Conditions:
    task = Task(model, "color", "textvision")
    if model == "cvcl":
        yield between("accuracy", _accuracy(evidence, task), 20, 30)
        return
    yield between("accuracy", _accuracy(evidence, task), low=90)
    colors = _by_value(evidence, task)
    worst = min(colors, key=colors.__getitem__)
    yield between(f"accuracy on its worst color, {worst}", colors[worst], low=75)


def _cvcl_guesses_colors(evidence: Evidence) -> Conditions:
    task = Task("cvcl", "color", "textvision", "described")
    results = evidence.pooled(task).per_value
    favorite = max(results, key=lambda color: results[color].predicted)
    share = Estimate(results[favorite].predicted, results[favorite].predicted_margin or 0)
    yield between(f"share of its predictions that are {favorite}", share, high=100 * 2 / 9)
    for color, accuracy in _by_value(evidence, task).items():
        yield between(f"accuracy on {color}", accuracy, 10, 40)


def _size_words_help_a_little(evidence: Evidence, model: str) -> Conditions:
    task = Task(model, "size", "textvision")
    pooled = evidence.pooled(task)
    yield between("accuracy", Estimate.of(pooled), pooled.chance or 0, 50, strictly=True)
    if model == "cvcl":
        sizes = _by_value(evidence, task)
        large = sizes.pop("large", Estimate(0))
        yield beats("lead of large over its next best size", large, max(sizes.values()))


def _synonyms_matter(evidence: Evidence) -> Conditions:
    def synonyms(model: str) -> list[Estimate]:
        tasks = (Task(model, "size", "textvision", adjective=word) for word in SIZE_SYNONYMS)
        return [_accuracy(evidence, task) for task in tasks]

    def lead(over: str, *others: list[Estimate]) -> Condition:
        leads = sorted(own - max(rest) for own, *rest in zip(siglip, *others, strict=True))
        what = f"SigLIP's lead over {over} on its third best synonym"
        return between(what, leads[-3], low=0, strictly=True)

    # What CLIP and SigLIP decide alone comes first, since CVCL may be out of reach.
    clip, siglip = synonyms("clip"), synonyms("siglip")
    narrowest, middle = (max(row) - min(row) for row in (clip, siglip))
    yield lead("CLIP", clip)
    yield beats("SigLIP's spread over CLIP's", middle, narrowest)
    cvcl = synonyms("cvcl")
    yield lead("both others", clip, cvcl)
    yield beats("CVCL's spread over the next widest", max(cvcl) - min(cvcl), max(narrowest, middle))


def _texture_words_are_rare(evidence: Evidence) -> Conditions:
    vocabulary = evidence.vocabulary()
    rank = {entry.word: entry.rank for entry in vocabulary.words}
    missing = [color for color in COLORS if rank[color] is None]
    yield Condition(f"color words missing: {', '.join(missing) or 'none'}", not missing)
    for word in ("bumpy", "rough"):
        absent = rank[word] is None
        yield Condition(f"“{word}” is {'missing' if absent else 'present'}", absent)
    if (smooth := rank["smooth"]) is None:
        yield Condition("“smooth” is missing", False)
    else:
        place = f"“smooth” ranks {smooth:,} of {vocabulary.size:,}"
        yield Condition(place, smooth >= 0.9 * vocabulary.size)


def _parts(
    number: int,
    statement: str,
    source: str,
    test: Callable[..., Conditions],
    models: Sequence[str],
    at_a_time: int = 1,
) -> list[Claim]:
    groups = itertools.combinations(models, at_a_time)
    return [Claim(number, statement, source, test, group, is_part=True) for group in groups]


CLAIMS = (
    *_parts(
        1,
        "Models tell classes apart about as well on synthetic images as on real photos.",
        "Figure 3",
        _synthetic_is_like_real,
        PAPER_MODELS,
    ),
    Claim(
        2,
        "The infant-trained models lead all others on size prototypes.",
        "Figure 5",
        _infants_lead_on_size,
        PAPER_MODELS,
    ),
    Claim(
        3,
        "The infant-trained models trail all others on color prototypes, and score alike.",
        "Figure 5",
        _infants_trail_on_color,
        PAPER_MODELS,
    ),
    *_parts(
        4,
        "All models score alike on texture prototypes.",
        "Figure 5",
        _texture_is_alike,
        PAPER_MODELS,
        at_a_time=2,
    ),
    *_parts(
        5,
        "CLIP and SigLIP match color words to images; CVCL is at chance.",
        "Figure 6",
        _color_is_grounded,
        TEXT_MODELS,
    ),
    Claim(6, "CVCL guesses evenly among the colors.", "Figure 6", _cvcl_guesses_colors, ("cvcl",)),
    *_parts(
        7,
        "Size words give only modest accuracy, and CVCL does best on “large”.",
        "Figure 6",
        _size_words_help_a_little,
        TEXT_MODELS,
    ),
    Claim(
        8,
        "SigLIP leads on most size synonyms; the word matters most to CVCL and least to CLIP.",
        "Table 1",
        _synonyms_matter,
        TEXT_MODELS,
        first_needs=("clip", "siglip"),
    ),
    Claim(
        9,
        "CVCL's vocabulary has every color word, but hardly any word for texture.",
        "Vocabulary",
        _texture_words_are_rare,
        (),
    ),
)
