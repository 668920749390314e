"""run.json gives back what was written, and notices what was changed."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from stored import measurement, run_of

from attr_eval.core.case import Task
from attr_eval.errors import RunFileError
from attr_eval.results.files import read_run, write_run

NAMES = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)
TASKS = st.builds(Task, NAMES, NAMES, NAMES, experiment=NAMES, layer=NAMES)
MEASUREMENTS = st.dictionaries(NAMES, st.floats(0, 100), min_size=1, max_size=4).map(measurement)


@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    measured=st.dictionaries(TASKS, MEASUREMENTS, min_size=1, max_size=3), shift=st.floats(1e-6, 9)
)
def test_a_run_survives_reformatting_but_no_edit(tmp_path, measured, shift):
    write_run(run := run_of(measured), tmp_path)
    content = json.loads((file := tmp_path / "run.json").read_text())
    file.write_text(json.dumps(content, indent=3, sort_keys=True))
    assert read_run(tmp_path) == run
    content["cases"][-1]["measurement"]["value"] += shift
    file.write_text(json.dumps(content))
    with pytest.raises(RunFileError, match="changed after it was written"):
        read_run(tmp_path)
