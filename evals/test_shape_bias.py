"""Does a model follow shape, or another attribute? Run with --experiment shape-bias."""

import pytest


@pytest.mark.cases(experiment="shape-bias", optional=True)
def test_shape_bias(case, verify):
    verify(case)
