"""Measure cases: each once per process, with each image embedded once per model."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from typing import cast

import numpy as np

from attr_eval.embeddings.embedder import Embedder, Wants
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, InvalidMeasurement, NotMeasurable
from attr_eval.machine.devices import check_accelerator
from attr_eval.measuring.losses import lost_trials
from attr_eval.measuring.material import Lineup, Material
from attr_eval.measuring.plan import check_prompt, prompts_of, tasks_of, trials_of
from attr_eval.models.model import Model, check_precision, is_present, locate, reads_text
from attr_eval.models.spec import ModelSpec
from attr_eval.models.vocabulary import words_of
from attr_eval.options import Options
from attr_eval.results.case import SEEDS, Case, Task
from attr_eval.results.measurement import Measurement
from attr_eval.scoring.trials import Floats, Trials, credit, similarities
from attr_eval.storage.downloads import offline
lazy from attr_eval.measuring.tally import tally

MIN_TRIALS = 10
MIN_VARIANCE = 1e-7  # Under this, unit vectors differ by little more than rounding.


class Harness:
    def __init__(
        self,
        options: Options,
        specs: Mapping[str, ModelSpec],
        material: Material,
        pool: DevicePool,
    ) -> None:
        check_prompt(options.prompt)
        check_accelerator(options.accelerator)
        check_precision(options.precision)
        self.options = options
        self.specs = specs
        self.material = material
        self.located: dict[str, Model] = {}
        self.pool = pool
        self._expected: set[Task] = set()
        self._memory: dict[object, object] = {}

    def cases(self) -> list[Case]:
        """Every case that these models and images allow."""
        return [
            task.at(seed)
            for name, spec in self.specs.items()
            for task in tasks_of(name, reads_text(spec), self.material)
            for seed in SEEDS
        ]

    def expect(self, cases: Iterable[Case]) -> None:
        """Announce the cases to come, so that a model does all their work while it is loaded."""
        self._expected.update(case.task for case in cases)

    def measure(self, case: Case, material: Material | None = None) -> Measurement:
        """Raises NotMeasurable if something is missing, and InvalidMeasurement if it is broken."""
        chosen = material or self.material
        return self._once((case, chosen), partial(self._measure, case, chosen))

    def embedder(self, name: str) -> Embedder:
        return self._once(("embedder", name), partial(self._find_model, name))

    def _once[Value](self, key: object, compute: Callable[[], Value]) -> Value:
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

    def _find_model(self, name: str) -> Embedder:
        if name not in self.specs:
            raise NotMeasurable(f"This run has no model named {name!r}. Add it with --model.")
        # pytest hides the hub's own bars, and a silent download would look like a hang.
        label = f"Asking for the weights of {name}"
        count = int(not offline() and not is_present(self.specs[name]))
        self.pool.progress(label, 0, count)
        try:
            model = self.located[name] = locate(self.specs[name], self.options.precision)
        finally:
            self.pool.progress(label, count, count)
        embedder = Embedder(model, self.pool)
        embedder.expect(*self._wants(name))
        return embedder

    def _wants(self, model: str) -> Wants:
        lineups: dict[Lineup, None] = {}
        prompts: list[str] = []
        for task in sorted(task for task in self._expected if task.model == model):
            with suppress(NotMeasurable):  # Its own case will say why.
                lineup = self.material.lineup(task)
                prompts += prompts_of(_trials(task.at(SEEDS[0]), lineup), self.options.prompt)
                lineups[lineup] = None
        return [image for lineup in lineups for image in lineup.images], prompts

    def _measure(self, case: Case, material: Material) -> Measurement:

        embedder = self.embedder(case.model)  # First: with no model, nothing need be rendered.
        lineup = self._once(
            (case.images, case.attribute == "class", material), partial(material.lineup, case)
        )
        trials = _trials(case, lineup)
        if len(trials) < MIN_TRIALS:
            raise InvalidMeasurement(
                f"The images allow only {len(trials)} trials of {case.attribute}, and "
                f"{MIN_TRIALS} are the least that mean anything. Add images."
            )
        prompts = prompts_of(trials, self.options.prompt)
        prompt_vectors, unknown_words = _prompt_vectors(embedder, prompts)
        image_vectors = self._once((case.model, lineup), partial(_image_vectors, embedder, lineup))
        if prompts and prompt_vectors.shape[1] != image_vectors.shape[1]:
            raise InvalidMeasurement(
                f"{case.model} gives {image_vectors.shape[1]} numbers for an image but "
                f"{prompt_vectors.shape[1]} for a prompt. Project both into one space."
            )

        cosines = similarities(trials, image_vectors, prompt_vectors)
        shares = credit(cosines)
        values = lineup.labels.values
        measured = tally(trials, shares, values["class"], values[case.attribute])
        lost = []
        if case.seed == SEEDS[0]:
            lost = lost_trials(trials, cosines, shares, lineup, prompts, case.attribute)
        return measured.model_copy(update={"unknown_words": unknown_words, "lost_trials": lost})


def _trials(case: Case, lineup: Lineup) -> Trials:
    if case.attribute not in ("class", *lineup.labels.attributes):
        raise NotMeasurable(
            f"The images have no {case.attribute} labels. Add that column, or name it with "
            "--attribute."
        )
    trials = trials_of(case, lineup.labels)
    if not len(trials):
        reasons = "; ".join(f"{n:,} {why}" for why, n in trials.left_out.items() if n)
        raise NotMeasurable(
            f"The {case.images} set allows no {case.protocol} {case.mode} trial of "
            f"{case.attribute} ({reasons or 'too few images'}). Add images."
        )
    return trials


def _image_vectors(embedder: Embedder, lineup: Lineup) -> Floats:
    vectors = embedder.images(lineup.images)
    _require_variety(vectors, embedder, "image")
    return vectors


def _prompt_vectors(embedder: Embedder, prompts: list[str]) -> tuple[Floats, list[str]]:
    """Also gives the words that the model does not know."""
    if not prompts:
        return np.empty((0, 0), dtype=np.float32), []
    ability = embedder.text_ability()
    if ability.refusal:
        raise NotMeasurable(ability.refusal)
    unknown_words: set[str] = set()
    if ability.vocabulary is not None:
        words = {word for prompt in prompts for word in words_of(prompt)}
        unknown_words = words - ability.vocabulary.keys()
    vectors = embedder.prompts(prompts)
    if len(prompts) > 1 and not unknown_words:  # Unknown words are rightly all alike.
        _require_variety(vectors, embedder, "prompt")
    return vectors, sorted(unknown_words)


def _require_variety(vectors: Floats, embedder: Embedder, what: str) -> None:
    blocks = np.array_split(vectors, 1 + len(vectors) // 1024)
    variance = sum(float(np.square(block - vectors[0]).sum()) for block in blocks) / len(vectors)
    if variance < MIN_VARIANCE:
        raise InvalidMeasurement(
            f"{embedder.model.spec.name} gives every {what} the same embedding, so any score "
            "would be chance. Check that its weights are trained ones."
        )
