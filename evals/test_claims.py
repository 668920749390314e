"""The paper's nine claims. `attr_eval/experiments/paper/claims.py` states their conditions."""

import pytest

from attr_eval.experiments.paper.claims import CLAIMS
from attr_eval.experiments.paper.verdicts import ClaimCheck


@pytest.mark.claim
@pytest.mark.parametrize(
    "claim",
    [
        pytest.param(ClaimCheck(it), id=it.id, marks=getattr(pytest.mark, f"claim{it.number}"))
        for it in CLAIMS
    ],
)
def test_claim(claim, verify):
    verify(claim)
