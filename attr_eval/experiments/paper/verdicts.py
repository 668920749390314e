"""Hold a case to the paper's range, and a claim to its conditions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from attr_eval.core.case import BY_PROTOTYPE, SEEDS, Case, Task
from attr_eval.core.measurement import Measurement
from attr_eval.core.pooled import BySeed, Pooled, measurements_by_task, pool
from attr_eval.core.rows import OUTCOMES, ClaimResult, Verdict, merged, verdict_of_error
from attr_eval.core.run import Run, VocabularyRecord
from attr_eval.errors import AttrEvalError, NotMeasurable
from attr_eval.experiments.paper.claims import CLAIMS, Claim
from attr_eval.experiments.paper.controls import applicable_range, require_working_weights
from attr_eval.experiments.paper.deviations import Miss, judge_miss
from attr_eval.experiments.paper.estimates import Condition, Estimate, between
from attr_eval.experiments.paper.vocabulary import vocabulary_of
from attr_eval.measuring.harness import Harness

CALIBRATED = Task("clip", "color", BY_PROTOTYPE)  # The built-in variants' distance is fitted to it.


def judge_case(case: Case, measurement: Measurement, harness: Harness) -> tuple[Verdict, str]:
    if (expected := applicable_range(case.task, harness)) is None:
        return "no range", ""
    condition = between("accuracy", Estimate.of(measurement), expected.low, expected.high)
    if condition.holds:
        if case.task == CALIBRATED and _origins(harness)[case.images] == "builtin":
            return "calibrated", "The images were fitted to this number, so it is no agreement."
        return "agrees", ""
    verdict, why = judge_miss(
        Miss(
            id=case.task.id,
            source=expected.source,
            measured={case.task: {case.seed: measurement}},
            origins=_origins(harness),
            weights={case.model: harness.model(case.model).fingerprint["weights"]},
            within_reach=condition.within_reach,
        )
    )
    bounds = f"{expected.low:g} to {expected.high:g}, the tolerance around {expected.source}"
    return verdict, f"{measurement.accuracy:.1f}% is outside {bounds}. {why}".strip()


@dataclass
class Evidence:
    """Gives a claim its results, measured now or stored, and remembers which it rested on."""

    seeds_of: Callable[[Task], BySeed]
    vocabulary: Callable[[], VocabularyRecord]
    origins: Mapping[str, str]
    weights_of: Callable[[str], str]
    measured: dict[Task, BySeed] = field(default_factory=dict)

    def pooled(self, task: Task) -> Pooled:
        self.measured[task] = self.seeds_of(task)
        return pool(list(self.measured[task].values()))


def judge_claim(claim: Claim, evidence: Evidence) -> ClaimResult:
    """A condition that fails decides the claim, even if later ones cannot be measured."""
    verdict: Verdict = "agrees"
    reason = ""
    conditions: list[Condition] = []
    try:
        conditions.extend(claim.conditions(evidence))
    except AttrEvalError as error:
        verdict, reason = verdict_of_error(error), str(error)
    broken = [condition for condition in conditions if not condition.holds]
    if broken and verdict in {"agrees", "not measured"}:
        verdict, why = judge_miss(
            Miss(
                id=claim.id,
                source=claim.source,
                measured=evidence.measured,
                origins=evidence.origins,
                weights={it.model: evidence.weights_of(it.model) for it in evidence.measured},
                within_reach=all(condition.within_reach for condition in broken),
            )
        )
        reason = f"{'; '.join(condition.text for condition in broken)}. {why}".strip()
    found = {"verdict": verdict, "outcome": OUTCOMES[verdict], "reason": reason}
    return claim.pending().model_copy(update=found | {"evidence": [it.text for it in conditions]})


@dataclass(frozen=True)
class ClaimCheck:
    """A claim as a test of a run."""

    claim: Claim

    @property
    def models(self) -> tuple[str, ...]:
        return self.claim.models

    def pending(self) -> ClaimResult:
        return self.claim.pending()

    def run(self, harness: Harness) -> ClaimResult:
        def seeds_of(task: Task) -> BySeed:
            for model in self.claim.first_needs or self.models:  # Find all before embedding any.
                harness.model(model)
            harness.stimuli.images(task.images)
            if applicable_range(task, harness) is None:
                raise NotMeasurable(
                    "The paper's claims need four classes or more of the default or the published "
                    "images, and the default prompt."
                )
            measured = {seed: harness.measure(task.at(seed)) for seed in SEEDS}
            require_working_weights(task, harness)
            return measured

        evidence = Evidence(
            seeds_of,
            lambda: vocabulary_of(harness),
            _origins(harness),
            lambda model: harness.model(model).fingerprint["weights"],
        )
        return judge_claim(self.claim, evidence)


def with_joint_claims(run: Run) -> Run:
    """A claim about several models may be open in each run, and decided by the runs together."""
    measured = measurements_by_task(row for row in run.cases if row.expected)

    def seeds_of(task: Task) -> BySeed:
        if len(measured.get(task, {})) < len(SEEDS):
            raise NotMeasurable
        return measured[task]

    def vocabulary() -> VocabularyRecord:
        raise NotMeasurable

    def weights_of(model: str) -> str:
        return run.models[model].fingerprint["weights"]

    origins = {kind: record.origin for kind, record in run.images.items()}
    judged = [judge_claim(it, Evidence(seeds_of, vocabulary, origins, weights_of)) for it in CLAIMS]
    claims = merged(run.claims, [row for row in judged if row.verdict != "not measured"])
    order = {claim.id: at for at, claim in enumerate(CLAIMS)}
    claims.sort(key=lambda row: order.get(row.id, len(order)))
    return run.model_copy(update={"claims": claims})


def _origins(harness: Harness) -> dict[str, str]:
    return {kind: source.origin for kind, source in harness.stimuli.sources.items()}
