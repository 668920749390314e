"""How fine a difference does a model see? Run with --experiment thresholds."""

import pytest


@pytest.mark.cases(experiment="thresholds", optional=True)
def test_threshold(case, verify):
    verify(case)
