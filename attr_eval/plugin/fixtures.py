"""The fixtures of `evals/`, which anyone's own suite can use too."""

from collections.abc import Callable

import pytest

from attr_eval.core.case import Case
from attr_eval.core.measurement import Measurement
from attr_eval.core.rows import CaseResult, Row, deciding
from attr_eval.measuring.harness import Harness
from attr_eval.plugin.worker import WORKER
from attr_eval.runner.session import Check


@pytest.fixture(scope="session")
def harness(pytestconfig: pytest.Config) -> Harness:
    """The run's models and images. `harness.embedder(name)` gives a model's stored embeddings."""
    return pytestconfig.stash[WORKER].session.harness


@pytest.fixture
def verify(request: pytest.FixtureRequest) -> Callable[[Case | Check], None]:
    """Record a case, a claim or an audit check, and end the test as its verdict says.

    A case must be valid, near the paper's value, and no worse than the baseline.
    """
    worker = request.config.stash[WORKER]
    return lambda test: _conclude(deciding(worker.run(request.node.nodeid, test)))


@pytest.fixture
def measure(request: pytest.FixtureRequest) -> Callable[[Case], Measurement]:
    """Record a case and return its measurement, for assertions of your own. It must be valid."""

    def valid_measurement(case: Case) -> Measurement:
        *_, row = request.config.stash[WORKER].run(request.node.nodeid, case)  # The last layer.
        assert isinstance(row, CaseResult)
        if row.measurement is None:
            _conclude(row)
        assert row.measurement
        return row.measurement

    return valid_measurement


def _conclude(row: Row) -> None:
    if row.outcome == "skipped":
        pytest.skip(row.reason)
    if row.outcome == "xfailed":
        pytest.xfail(f"{getattr(row, 'verdict', 'found')}: {row.reason}")
    if row.outcome == "failed":
        pytest.fail(row.reason, pytrace=False)
