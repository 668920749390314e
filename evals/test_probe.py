"""Run with --experiment probe."""

import pytest


@pytest.mark.cases(experiment="probe", optional=True)
def test_probe(case, verify):
    """Can a linear classifier read the attribute in classes that it was not fitted on?"""
    verify(case)
