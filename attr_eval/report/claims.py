"""The paper's claims, each with the parts in which it was judged."""

from dataclasses import dataclass

from attr_eval.core.rows import ClaimResult
from attr_eval.experiments.paper.claims import CLAIMS
from attr_eval.results.tasks import WITHOUT_NUMBER, Results, count_verdicts


@dataclass(frozen=True)
class Claim:
    number: int
    parts: list[ClaimResult]
    custom: list[str]  # The marked names of its models that ran on custom weights.
    lacking: list[str]  # The names of its models that the run did not find.

    @property
    def statement(self) -> str:
        return self.parts[0].statement

    @property
    def counts(self) -> dict[str, int]:
        return count_verdicts(part.verdict for part in self.parts)

    @property
    def standing(self) -> str:
        """One part that fails contradicts a claim. One that holds says nothing of the rest."""
        verdicts = set(self.counts)
        if verdicts & {"deviates", "known deviation"}:
            return "contradicted"
        if not self.judged:
            return next(iter(self.counts))
        if any(part.verdict != "agrees" for part in self.judged):
            return "undecided"
        return "holds" if verdicts == {"agrees"} else "holds where measured"

    @property
    def judged(self) -> list[ClaimResult]:
        return [part for part in self.parts if part.verdict not in WITHOUT_NUMBER]


def claims_of(results: Results) -> list[Claim]:
    claims = []
    for number in sorted({part.number for part in results.run.claims}):
        parts = [part for part in results.run.claims if part.number == number]
        # A part that was not selected must not let the others speak for the whole claim.
        ran = {part.id for part in parts}
        parts += [it.pending() for it in CLAIMS if it.number == number and it.id not in ran]
        models = {model for part in parts for model in part.models}
        custom = [results.name(model) for model in results.custom if model in models]
        absent = models.difference(results.run.models)
        lacking = [results.name(model) for model in results.colors if model in absent]
        claims.append(Claim(number, parts, custom, lacking))
    return claims
