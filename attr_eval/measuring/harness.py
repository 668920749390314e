"""Measure cases: each once per process, with each image embedded once per model."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self, cast

from attr_eval.core.case import BY_TEXT, Case, Task
from attr_eval.core.error_examples import error_examples
from attr_eval.core.labels import Labels
from attr_eval.core.measurement import Measurement
from attr_eval.core.run import VocabularyRecord
from attr_eval.core.scorers import Cosine, Scorer
from attr_eval.core.trials import Floats, Trials
from attr_eval.embeddings.answers import Answerer, Asked
from attr_eval.embeddings.embedder import Embedder
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, InvalidMeasurement, ModelError, NotMeasurable
from attr_eval.machine.devices import check_accelerator
from attr_eval.measuring.experiment import Experiment, Needs
from attr_eval.measuring.prompts import Wording, unknown_words
from attr_eval.measuring.questions import Answers, Questions
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.measuring.text_parts import known_class_parts, prompt_parts
from attr_eval.measuring.vectors import image_vectors, prompt_vectors
from attr_eval.models.catalog import PAPER_MODELS
from attr_eval.models.model import Model, check_precision, is_present, locate, reads_text
from attr_eval.models.spec import ModelSpec
from attr_eval.options import RunOptions
from attr_eval.storage.downloads import offline


class Harness:
    def __init__(
        self,
        options: RunOptions,
        specs: Mapping[str, ModelSpec],
        stimuli: Stimuli,
        pool: DevicePool,
    ) -> None:
        check_accelerator(options.accelerator)
        check_precision(options.precision)
        self.options = options
        self.wording = Wording.of(options, stimuli.sources.values())
        self.specs = specs
        self.stimuli = stimuli
        self.pool = pool
        self.experiments: dict[str, Experiment] = {}
        self.embedders: dict[str, Embedder] = {}  # Of the models that have been used so far.
        self.vocabulary: VocabularyRecord | None = None  # If one was analysed.
        self._expected: set[Task] = set()
        self._memory: dict[object, object] = {}
        self._vectors: dict[tuple[str, str, Labels], Floats] = {}

    def with_classes(self, classes: Iterable[str]) -> Self:
        """The same models on other classes, as for a control."""
        chosen, other = tuple(sorted(classes)), copy(self)
        other.stimuli = self.once(
            ("stimuli", chosen),
            lambda: Stimuli(self.stimuli.sources, chosen, self.stimuli.progress),
        )
        return other

    def expect(self, cases: Iterable[Case]) -> None:
        """Announce the cases to come, so that a model does all their work while it is loaded."""
        self._expected.update(case.task for case in cases)

    def measure(self, case: Case) -> Measurement:
        """Raises NotMeasurable if something is missing, and InvalidMeasurement if it is broken."""
        return self.once((case, self.stimuli), partial(self._measure, case))

    def _measure(self, case: Case) -> Measurement:
        experiment = self.experiments[case.experiment]
        trials, scores = self.scored_trials(case)
        measured = experiment.metric(case.task).measure(trials, scores)
        left_out = {
            "copies of another image": trials.labels.copies,
            **trials.left_out,
            "classes with no trial": trials.labels.count_classes_without(trials.class_code),
            **measured.left_out,
        }
        found: dict[str, object] = {"left_out": {why: n for why, n in left_out.items() if n}}
        if case.mode == BY_TEXT and case.model in self.specs:
            embedder = self.embedder(case.model)
            found["unknown_words"] = unknown_words(embedder, self.wording.prompts(trials.words))
            found["parts"] = {
                **measured.parts,
                **prompt_parts(self._with_each_prompt(case, trials)),
                **known_class_parts(measured, trials, embedder, self.wording),
            }
        is_output = case.model in self.specs and not case.layer
        if case.seed == experiment.seeds[0] and measured.accuracy is not None and is_output:
            found["lost_trials"] = error_examples(trials, scores)
        return measured.model_copy(update=found)

    def _with_each_prompt(self, case: Case, trials: Trials) -> dict[str, Measurement]:
        """What each template of an ensemble measures by itself."""
        if len(self.wording.templates) == 1 or self.model(case.model).is_chat:
            return {}
        experiment, alone, found = self.experiments[case.experiment], copy(self), {}
        for template in self.wording.templates:
            alone.wording = replace(self.wording, templates=(template,))
            scores = experiment.scorer(case, trials, alone).score(trials)
            found[template] = experiment.metric(case.task).measure(trials, scores)
        return found

    def scored_trials(self, case: Case) -> tuple[Trials, Floats]:
        experiment = self.experiments[case.experiment]
        if case.model in self.specs:
            self.model(case.model)  # First: with no model, nothing need be rendered.
        trials = experiment.trials(case, experiment.labels(case.task, self))
        _require_enough(case, trials, experiment.min_trials)
        return trials, experiment.scorer(case, trials, self).score(trials)

    def scorer(self, case: Case, trials: Trials) -> Scorer:
        """The model's own similarity between probes and candidates."""
        if trials.words and isinstance(embedder := self.embedder(case.model), Answerer):
            return Answers(embedder, self.wording)
        prompts = self.wording.prompts(trials.words)
        texts = prompt_vectors(self.embedder(case.model), prompts, len(self.wording.templates))
        images = self.vectors(case, trials.labels)
        if prompts and texts.shape[1] != images.shape[1]:
            raise InvalidMeasurement(
                f"{case.model} gives {images.shape[1]} numbers for an image but "
                f"{texts.shape[1]} for a prompt. Project both into one space."
            )
        return Cosine(images, texts)

    def vectors(self, task: Task, labels: Labels) -> Floats:
        """A unit vector for each image. Only those of the latest model and layer stay in memory."""
        if (key := (task.model, task.layer, labels)) not in self._vectors:
            for stale in [held for held in self._vectors if held[:2] != key[:2]]:
                del self._vectors[stale]
            self._vectors[key] = image_vectors(self.embedder(task.model), labels.images, task.layer)
        return self._vectors[key]

    def reads_text(self, name: str) -> bool:
        return self.once(("reads text", name), partial(reads_text, self.specs[name]))

    def model(self, name: str) -> Model:
        """Find the model's files, and download those that are missing."""
        return self.once(("model", name), partial(self._locate, name))

    def embedder(self, name: str) -> Embedder:
        if name not in self.embedders:
            model, needs = self.model(name), self._needs(name)
            embedder = (
                Answerer(model, self.pool, partial(self._questions, name))
                if model.is_chat
                else Embedder(model, self.pool)
            )
            sets = dict.fromkeys(each.labels for each in needs)
            embedder.expect(
                [image for labels in sets for image in labels.images],
                self.wording.prompts(words for each in needs for words in each.words),
                layers=any(each.layers for each in needs),
            )
            self.embedders[name] = embedder
        return self.embedders[name]

    def _needs(self, model: str) -> list[Needs]:
        needs: list[Needs] = []
        for task in sorted(task for task in self._expected if task.model == model):
            with suppress(AttrEvalError):  # Its own case will say why.
                needs += self.experiments[task.experiment].needs(replace(task, layer=""), self)
        return needs

    def _questions(self, model: str) -> Iterator[Asked]:
        for task in sorted(task for task in self._expected if task.model == model):
            experiment = self.experiments[task.experiment]
            with suppress(AttrEvalError):  # Its own case will say why.
                if any(each.words for each in experiment.needs(task, self)):
                    for seed in experiment.seeds:
                        trials = experiment.trials(task.at(seed), experiment.labels(task, self))
                        yield from Questions(trials, self.wording).asked if len(trials) else ()

    def _locate(self, name: str) -> Model:
        if name not in self.specs:
            raise NotMeasurable(f"This run has no model named {name!r}. Add it with --model.")
        # pytest hides the hub's own bars, and a silent download would look like a hang.
        label = f"Asking for the weights of {name}"
        count = int(not offline() and not is_present(self.specs[name]))
        self.pool.progress(label, 0, count)
        try:
            return locate(self.specs[name], self.options.precision)
        except NotMeasurable as error:
            if name in PAPER_MODELS:
                raise
            raise ModelError(str(error)) from error  # It was asked for, so it must not be skipped.
        finally:
            self.pool.progress(label, count, count)

    def once[Value](self, key: object, compute: Callable[[], Value]) -> Value:
        """Remember errors too, so that a failed download is not tried again for every case."""
        if key not in self._memory:
            try:
                self._memory[key] = compute()
            except AttrEvalError as error:
                self._memory[key] = copy(error)  # Without frames that hold a model.
                raise
        if isinstance(known := self._memory[key], AttrEvalError):
            raise copy(known)
        return cast(Value, known)


def _require_enough(case: Case, trials: Trials, least: int) -> None:
    if not len(trials):
        left_out = {"copies of another image": trials.labels.copies, **trials.left_out}
        reasons = "; ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
        test = " ".join(filter(None, [case.protocol or case.experiment, case.mode]))
        raise NotMeasurable(
            f"The {'photos' if case.images == 'photos' else 'images'} allow no {test} trial of "
            f"{case.attribute} ({reasons or 'too few images'}). Add images."
        )
    if len(trials) < least:
        raise InvalidMeasurement(
            f"The images allow only {len(trials)} trials of {case.attribute}, and "
            f"{least} are the least that mean anything. Add images."
        )
