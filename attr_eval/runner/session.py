"""One process's share of a run: its cases, and the three questions that each is asked.

Is the measurement valid? Does it agree with what was published? Is it worse than the baseline's?
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from attr_eval.core.case import DEFAULT_EXPERIMENT, Case, Task
from attr_eval.core.comparison import Change
from attr_eval.core.rows import OUTCOMES, CaseResult, Row, verdict_of_error
from attr_eval.core.run import ExperimentRecord, ImagesRecord, Selection
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, OptionError
from attr_eval.experiments import NAMES, builtin, chosen_names
from attr_eval.measuring.experiment import Experiment
from attr_eval.measuring.harness import Harness
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.models.spec import ModelSpec
from attr_eval.options import RunOptions
from attr_eval.regression.baseline import Baseline
from attr_eval.runner.builder import Plan, Report
from attr_eval.runner.provenance import describe_images, describe_model


@runtime_checkable
class Check(Protocol):
    """A test that is not a case, such as a claim or a check of the images."""

    @property
    def models(self) -> Sequence[str]: ...

    def pending(self) -> Row: ...

    def run(self, harness: Harness) -> Row: ...


class Session:
    def __init__(
        self,
        options: RunOptions,
        specs: Mapping[str, ModelSpec],
        pool: DevicePool,
        stimuli: Stimuli | None = None,
    ) -> None:
        self.options = options
        if options.answers and not options.study:
            raise OptionError("--answers does nothing alone. Add --study DIR.")
        self.chosen = chosen_names(options.experiments, bool(options.study))
        self.baseline = None
        if options.baseline:
            self.baseline = Baseline.read(Path(options.baseline).expanduser(), options)
            self.baseline.require_models(specs)
        self.harness = Harness(
            options, specs, stimuli or Stimuli.open(options, pool.progress), pool
        )
        self.harness.experiments |= {it: builtin(it) for it in (DEFAULT_EXPERIMENT, *self.chosen)}
        self._offered: dict[str, list[Task]] = {}
        self._changes: dict[Task, Change | None] = {}
        self._images: dict[str, ImagesRecord] = {}

    def add(self, experiment: Experiment) -> None:
        """Take in an experiment of the user's own."""
        name = getattr(experiment, "name", "")
        known = builtin(name) if name in NAMES else self.harness.experiments.get(name, experiment)
        if not name or type(known) is not type(experiment) or vars(known) != vars(experiment):
            raise OptionError(
                f"Give {type(experiment).__name__} a `name` that no other experiment has."
            )
        self.harness.experiments[name] = experiment

    def cases(self, name: str) -> list[Case]:
        """Also the baseline's, so that a lost column or text encoder fails and does not vanish."""
        experiment = self.harness.experiments[name]
        if name not in self._offered:
            self._offered[name] = list(experiment.tasks(self.harness))
        cases = [task.at(seed) for task in self._offered[name] for seed in experiment.seeds]
        for case in self.baseline.cases_of(self.harness.specs) if self.baseline else ():
            if case.experiment == name and (case.images != "photos" or self.options.photos):
                cases.append(replace(case, layer=""))
        return list(dict.fromkeys(cases))

    def plan(self, tests: Mapping[str, Case | Check], keyword: str = "", marker: str = "") -> Plan:
        """Announce the selected tests, each under a name of its own."""
        cases = [test for test in tests.values() if isinstance(test, Case)]
        self.harness.expect(cases)
        if self.baseline:
            self.baseline.require_shared(case.task for case in cases)
        experiments = {case.experiment: self.harness.experiments[case.experiment] for case in cases}
        return Plan(
            rows={
                name: self._pending(test) if isinstance(test, Case) else test.pending()
                for name, test in tests.items()
            },
            experiments={
                name: ExperimentRecord(title=each.title or name, description=each.description)
                for name, each in experiments.items()
            },
            selection=Selection(
                keyword=keyword,
                marker=marker,
                experiments=list(self._offered),
                photos=bool(self.options.photos),
                offered=[task.id for tasks in self._offered.values() for task in tasks],
            ),
        )

    def report(self, test: Case | Check) -> Report:
        rows: list[Row] = (
            [*self._results(test)] if isinstance(test, Case) else [test.run(self.harness)]
        )
        other_seeds: list[CaseResult] = []
        if self.baseline:
            rows = [self._against_baseline(row, self.baseline, other_seeds) for row in rows]
        loaded = self.harness.stimuli.loaded
        new = {kind: describe_images(it) for kind, it in loaded.items() if kind not in self._images}
        self._images |= new
        return Report(
            rows=rows,
            other_seeds=other_seeds,
            models={name: describe_model(it) for name, it in self.harness.embedders.items()},
            images=new,
            vocabulary=None if isinstance(test, Case) else self.harness.vocabulary,
        )

    def _pending(self, case: Case) -> CaseResult:
        expected = self.harness.experiments[case.experiment].expectation(case.task, self.harness)
        return CaseResult(case=case, expected=expected)

    def _results(self, case: Case) -> list[CaseResult]:
        try:
            layers = self.harness.experiments[case.experiment].layers(case, self.harness)
        except AttrEvalError as error:
            return [self._failed(case, error)]
        return [self._result(replace(case, layer=layer)) for layer in layers]

    def _result(self, case: Case) -> CaseResult:
        experiment = self.harness.experiments[case.experiment]
        try:
            measurement = self.harness.measure(case)
            experiment.require_valid(case, self.harness)
            verdict, reason = experiment.judge(case, measurement, self.harness)
        except AttrEvalError as error:
            return self._failed(case, error)
        found = {"verdict": verdict, "outcome": OUTCOMES[verdict], "reason": reason}
        return self._pending(case).model_copy(update=found | {"measurement": measurement})

    def _failed(self, case: Case, error: AttrEvalError) -> CaseResult:
        verdict = verdict_of_error(error)
        found = {"verdict": verdict, "outcome": OUTCOMES[verdict], "reason": str(error)}
        return self._pending(case).model_copy(update=found)

    def _against_baseline(self, row: Row, baseline: Baseline, other_seeds: list[CaseResult]) -> Row:
        """Measures every seed that the baseline has, so that -k and -n cannot sway the outcome."""
        if isinstance(row, CaseResult):
            task = row.case.task
            if task not in self._changes:
                seeds = [self._result(task.at(seed)) for seed in baseline.seeds(task)]
                other_seeds += seeds
                measured = {it.case.seed: it.measurement for it in seeds if it.measurement}
                gap = next((it.reason for it in seeds if not it.measurement), "")
                self._changes[task] = baseline.change(task, {} if gap else measured, gap)
            if (change := self._changes[task]) and change.fails:
                return row.model_copy(update={"outcome": "failed", "reason": change.reason})
        if getattr(row, "verdict", "") == "deviates":  # It is shown, but the baseline decides.
            return row.model_copy(update={"outcome": "xfailed"})
        return row
