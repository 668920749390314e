"""The paper's figures and its table, as a test for each model, attribute, mode, seed and protocol.

`verify` records the accuracy, and then requires that it is valid, lies in the paper's range, and is
no worse than the baseline's, if there is one.
"""

from functools import partial

import pytest

# Optional, since a user's own images may allow only some of the figures.
paper = partial(pytest.mark.cases, experiment="paper", optional=True)


@pytest.mark.figure3
@paper(where=lambda case: case.attribute == "class" and case.mode == "prototype")
def test_figure3(case, verify):
    """Every model tells objects apart by looks, in synthetic images as in real photos."""
    verify(case)


@pytest.mark.figure4
@paper(where=lambda case: case.attribute == "class" and case.mode == "textvision")
def test_figure4(case, verify):
    """Web-trained models match an object to its name; the infant-trained CVCL barely does."""
    verify(case)


@pytest.mark.figure5
@paper(where=lambda case: case.attribute != "class" and case.mode == "prototype")
def test_figure5(case, verify):
    """Within a class, infant-trained models see size but not color, and the others the reverse."""
    verify(case)


@pytest.mark.figure6
@paper(
    where=lambda case: (
        case.attribute != "class" and case.mode == "textvision" and not case.adjective
    )
)
def test_figure6(case, verify):
    """Web-trained models know "red ball" from "green ball"; nobody quite knows "small ball"."""
    verify(case)


@pytest.mark.table1
@paper(where=lambda case: case.adjective)
def test_table1(case, verify):
    """The word matters: "tiny" and "huge" work better than "little" and "big"."""
    verify(case)
