"""What a chat model is asked in trials by text, and how its answers score them."""

from dataclasses import dataclass

import numpy as np

from attr_eval.core.labels import ABSENT
from attr_eval.core.trials import Floats, Images, Prompts, Trials
from attr_eval.embeddings.answers import Answerer, Asked
from attr_eval.errors import NotMeasurable
from attr_eval.measuring.prompts import Wording
from attr_eval.models.encoder import Exchange

ATTRIBUTE_QUESTION = "What {attribute} is the {object}? Answer with one word."
CLASS_QUESTION = "What is this object? Answer with its name only."


class Questions:
    """Each image is asked each of its questions once, with every answer that is allowed."""

    def __init__(self, trials: Trials, wording: Wording) -> None:
        if {type(trials.probes), type(trials.candidates)} != {Images, Prompts}:
            raise NotMeasurable("A chat model can match words with single images only.")
        posed = [_pose(trials.attribute, *words, wording) for words in trials.words]
        questions, question_of = np.unique([it.question for it in posed], return_inverse=True)
        # A value that is never the target has no prompt, and still is a possible answer.
        never = np.setdiff1d(np.arange(len(trials.value_names)), trials.values[:, 0])
        others = [trials.value_names[code] for code in never]
        allowed = [it.answer for it in posed] + [wording.word(it) for it in others if it]
        answers, answer_of = np.unique(allowed, return_inverse=True)

        self._present = trials.choices != ABSENT
        probe, choice = trials.probe[self._present.nonzero()[0]], trials.choices[self._present]
        entry, image = (probe, choice) if isinstance(trials.probes, Prompts) else (choice, probe)
        codes = image.astype(np.int64) * len(questions) + question_of[entry]
        pairs, self._row = np.unique(codes, return_inverse=True)
        self._column, self._width = answer_of[entry], len(answers)
        exchanges = [[Exchange(q, a) for a in answers.tolist()] for q in questions.tolist()]
        self.asked: list[Asked] = [
            (trials.labels.images[row], exchange)
            for row, question in zip(*np.divmod(pairs, len(questions)), strict=True)
            for exchange in exchanges[question]
        ]

    def scores(self, log_probabilities: Floats) -> Floats:
        """From a number for each of `asked`, normalized over the answers to one question."""
        table = log_probabilities.reshape(-1, self._width).astype(np.float64)
        table -= np.logaddexp.reduce(table, axis=1, keepdims=True)
        scores = np.full(self._present.shape, -np.inf, dtype=np.float32)
        scores[self._present] = table[self._row, self._column]
        return scores


@dataclass(frozen=True)
class Answers:
    """The scorer of a chat model."""

    answerer: Answerer
    wording: Wording

    def score(self, trials: Trials) -> Floats:
        questions = Questions(trials, self.wording)
        return questions.scores(self.answerer.log_probabilities(questions.asked))


def _pose(attribute: str, value: str, class_name: str, wording: Wording) -> Exchange:
    name = wording.word(class_name)
    if not value:
        return Exchange(CLASS_QUESTION, name)
    question = ATTRIBUTE_QUESTION.format(attribute=attribute, object=name or "object")
    return Exchange(question, wording.word(value))
