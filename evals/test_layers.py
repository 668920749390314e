"""Run with --experiment layers."""

import pytest


@pytest.mark.cases(experiment="layers", optional=True)
def test_layers(case, verify):
    """At which depth is the attribute gained or lost? A case has a result for each layer."""
    verify(case)
