"""The controller's part: check the options, gather the results, write the run, and sum it up."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from attr_eval.errors import AttrEvalError
from attr_eval.measuring.provenance import empty_run
from attr_eval.options import RunOptions
from attr_eval.plugin.ledger import Ledger
from attr_eval.plugin.messages import Plan
from attr_eval.plugin.options import repeating_command
from attr_eval.plugin.relay import ProgressViewer
from attr_eval.plugin.station import Station
from attr_eval.results.files import THUMBNAILS, claim_folder, write_run
from attr_eval.results.run import Run
from attr_eval.storage.files import copy_files, require_unused
lazy from attr_eval.report.allure import write_allure
lazy from attr_eval.report.folder import PAGE_FILE, write_reports
lazy from attr_eval.report.terminal import summary


class Collector:
    def __init__(self, config: pytest.Config, station: Station) -> None:
        self._config = config
        self._station = station
        self._ledger = Ledger()
        self._viewer: ProgressViewer | None = None
        self._summary = ""
        self._closing_lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)  # Before xdist starts its workers.
    def pytest_sessionstart(self) -> None:
        options = self._station.options
        try:
            if options.out:
                require_unused(Path(options.out).expanduser())
            if options != RunOptions():
                self._station.check()
        except AttrEvalError as error:
            raise pytest.UsageError(str(error)) from None
        self._viewer = ProgressViewer(self._station.progress_folder)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["attr_eval_scratch"] = str(self._station.scratch)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ledger.add(report)

    @pytest.hookimpl(trylast=True)  # After xdist has stopped its workers.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._viewer:
            self._viewer.stop()
        station = self._station
        plan = Plan()
        if station.plan_file.exists():
            plan = Plan.model_validate_json(station.plan_file.read_bytes())
        if plan.hint:
            self._closing_lines.append(plan.hint)
        if plan.refusal:
            self._fail(session, plan.refusal, pytest.ExitCode.USAGE_ERROR)
        if self._config.option.collectonly or (not plan.rows and self._ledger.is_empty()):
            return

        start = empty_run(station.options, repeating_command(self._config, station.options))
        baseline = station.judge.baseline if station.options.baseline else None
        station.release()
        try:
            run = self._ledger.run(start, plan.rows, baseline)
            self._summary = summary(run)
            self._closing_lines.append(f"Report: {self._write(run)}")
        except AttrEvalError as error:
            self._fail(session, str(error))
            return
        if _measured_nothing(run):
            self._fail(session, "Nothing was measured.")
        elif run.comparison and run.comparison.fails:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _write(self, run: Run) -> Path:

        folder = claim_folder(self._station.options.out)
        write_run(run, folder)
        copy_files(self._station.scratch / THUMBNAILS, folder / THUMBNAILS)
        write_reports(run, folder)
        write_allure(run, self._station.allure_folder, folder / "allure-results")
        return folder / PAGE_FILE

    def _fail(
        self,
        session: pytest.Session,
        message: str,
        status: pytest.ExitCode = pytest.ExitCode.TESTS_FAILED,
    ) -> None:
        self._closing_lines.append(f"ERROR: {message}")
        if session.exitstatus in {pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED}:
            session.exitstatus = status

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Around pytest's own summary.
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        failed = terminalreporter.stats.get("failed", [])
        if self._summary and failed:  # One cause can fail many cases: show it once.
            first = {report.longreprtext: report for report in reversed(failed)}
            terminalreporter.stats["failed"] = [*reversed(first.values())]
        try:
            yield
        finally:
            if failed:
                terminalreporter.stats["failed"] = failed
        if self._summary:
            terminalreporter.section("attr_eval")
            terminalreporter.line(self._summary)
        for line in self._closing_lines:
            terminalreporter.line(line, bold=True, red=line.startswith("ERROR"))


def _measured_nothing(run: Run) -> bool:
    if run.cases:
        return not any(row.measurement for row in run.cases)
    return all(row.outcome in {"skipped", "not run"} for row in run.rows)
