"""Rebuild the reports of stored runs. No model is needed."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from attr_eval.core.run import Run
from attr_eval.report.folder import PAGE_FILE, write_reports
from attr_eval.report.terminal import summary
from attr_eval.results.files import THUMBNAILS, claim_folder, read_run, run_file, write_run
from attr_eval.runner.joining import join
from attr_eval.storage.files import copy_files, require_unused


def main(arguments: Namespace) -> int:
    run = join({name: read_run(Path(name)) for name in arguments.runs})
    page = rewrite(run, arguments.runs, arguments.out)
    print(summary(run))
    print(f"Report: {page}")
    return 0


def rewrite(run: Run, sources: Sequence[str], out: str) -> Path:
    """Write a run that was made from stored ones to a folder of its own."""
    if out:
        require_unused(Path(out).expanduser())
    folder = claim_folder(out)
    write_run(run, folder)
    for source in sources:
        copy_files(run_file(Path(source)).parent / THUMBNAILS, folder / THUMBNAILS)
    write_reports(run, folder)
    return folder / PAGE_FILE
