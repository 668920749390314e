"""Drive a session without pytest, as `evaluate` and a sweep do."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from attr_eval.core.case import Case
from attr_eval.core.run import Run
from attr_eval.embeddings.pool import DevicePool
from attr_eval.errors import AttrEvalError, NotMeasurable, OptionError
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.models.spec import ModelSpec
from attr_eval.options import RunOptions
from attr_eval.progress import Progress, silent
from attr_eval.runner.builder import RunBuilder
from attr_eval.runner.provenance import empty_run
from attr_eval.runner.session import Session


@contextmanager
def open_session(
    options: RunOptions,
    specs: Mapping[str, ModelSpec],
    progress: Progress = silent,
    stimuli: Stimuli | None = None,
    keep_graphs: bool = True,
) -> Iterator[Session]:
    with tempfile.TemporaryDirectory(prefix="attr_eval-") as scratch:
        pool = DevicePool(
            scratch=Path(scratch),
            accelerator=options.accelerator,
            scheduler=options.scheduler,
            keep_graphs=keep_graphs,
            progress=progress,
        )
        session = Session(options, specs, pool, stimuli)
        pool.check()
        yield session


def run_cases(session: Session, cases: Sequence[Case], command: str) -> Run:
    """Raises if a case broke, or if none gave a valid number."""
    if not cases:
        raise OptionError("This model and these images have no such case. Select others.")
    builder = RunBuilder(session.plan({case.id: case for case in cases}))
    for case in cases:
        builder.add(case.id, session.report(case))
    run = builder.build(empty_run(session.harness, command))
    for row in run.cases:
        if row.verdict == "error":
            raise AttrEvalError(row.reason)
    if not any(row.measurement for row in run.cases):
        raise NotMeasurable(max(run.cases, key=lambda row: row.verdict == "invalid").reason)
    return run
