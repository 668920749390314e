"""The images vary what their labels say, and nothing else."""

import pytest

from attr_eval.runner.audit import AuditCheck
from attr_eval.stimuli.audit import CHECKS


@pytest.mark.audit
@pytest.mark.parametrize("check", [pytest.param(AuditCheck(n), id=f"audit-{n}") for n in CHECKS])
def test_audit(check, verify):
    verify(check)
