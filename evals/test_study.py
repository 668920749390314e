"""The trials of the study that --study names, for models and for each group in --answers."""

import pytest


@pytest.mark.cases(experiment="study", optional=True)
def test_study(case, verify):
    verify(case)
