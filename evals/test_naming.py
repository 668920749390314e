"""Color naming, beside the answers of the xkcd color survey."""

import pytest


@pytest.mark.cases(experiment="naming", optional=True)
def test_naming(case, verify):
    """A model that reads text names 500 colors, on flat patches and on objects."""
    verify(case)
