"""The controller's part: check the options, gather the results, write the run, and sum it up."""

import os
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from attr_eval.core.rows import CaseResult, Outcome
from attr_eval.core.run import Run
from attr_eval.errors import AttrEvalError
from attr_eval.experiments.paper.vocabulary import read_vocabulary
from attr_eval.options import RunOptions
from attr_eval.plugin.channel import PROGRESS_SECONDS, Receiver
from attr_eval.plugin.options import repeating_command
from attr_eval.plugin.worker import Worker
from attr_eval.progress import Bars
from attr_eval.results.files import THUMBNAILS, claim_folder, write_run
from attr_eval.runner.builder import RunBuilder
from attr_eval.runner.provenance import empty_run
from attr_eval.runner.trials import TRIALS_FILE, join_parts, measured_cases
from attr_eval.storage.files import copy_files, require_unused
lazy from attr_eval.report.allure import write_allure
lazy from attr_eval.report.folder import PAGE_FILE, write_reports
lazy from attr_eval.report.terminal import model_table, summary


class Controller:
    def __init__(self, config: pytest.Config, worker: Worker) -> None:
        self._config = config
        self._worker = worker
        self._builder = RunBuilder()
        self._times: dict[str, tuple[float, float]] = {}
        self._finished = threading.Event()
        self._listener: threading.Thread | None = None
        self._hint = self._refusal = self._summary = ""
        self._closing_lines: list[str] = []
        self._receiver = Receiver(worker.scratch)
        self._bars = Bars(sys.stderr)
        self._output = threading.RLock()  # The listener and pytest take turns at the terminal.
        self._waiting: dict[str, set[str]] = {}  # Each model's tests that have not ended.

    @pytest.hookimpl(tryfirst=True)  # Before xdist starts its workers.
    def pytest_sessionstart(self) -> None:
        # Capture is off just now, so this is the real standard error.
        stream = os.fdopen(os.dup(2), "w", encoding="utf-8")
        self._config.add_cleanup(stream.close)
        self._bars = Bars(stream, self._models_after)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self._config.add_cleanup(self._stop_listening)
        options = self._worker.options
        try:
            if options.out:
                require_unused(Path(options.out).expanduser())
            if options.vocabulary:
                read_vocabulary(Path(options.vocabulary).expanduser())
            if options != RunOptions():
                self._worker.session.harness.pool.check()
        except AttrEvalError as error:
            raise pytest.UsageError(str(error)) from None

    def _listen(self) -> None:
        while not self._finished.wait(PROGRESS_SECONDS):
            self._receive()
        self._receive()
        with suppress(OSError):
            self._bars.close()

    def _receive(self) -> None:
        with self._output:
            for message in self._receiver.new_messages():
                if message.progress:
                    with suppress(OSError):  # A closed terminal must not lose results.
                        self._bars(*message.progress)
                if message.report:
                    self._builder.add(*message.report)
                if message.plan and not self._builder.plan.rows:  # Each worker sends the same.
                    self._builder.plan = message.plan
                    for test, row in message.plan.rows.items():
                        if isinstance(row, CaseResult):
                            self._waiting.setdefault(row.case.model, set()).add(test)
                self._hint = message.hint or self._hint
                self._refusal = message.refusal or self._refusal

    def _models_after(self, label: str) -> int:
        """Those still to embed their images, if `label` is that of a model's own."""
        model, _, what = label.rpartition(" ")
        waiting = list(self._waiting)
        is_embedding = model in waiting and what in {"images", "layers"}
        return len(waiting) - waiting.index(model) - 1 if is_embedding else 0

    def _stop_listening(self) -> None:
        self._finished.set()
        if self._listener:
            self._listener.join()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["attr_eval_scratch"] = str(self._worker.scratch)

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # Around pytest's dot.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        self._record(report)
        with self._output:
            with suppress(OSError):
                self._bars.erase()
            yield

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        """Print a model's table when it is done. The last model's is in the summary."""
        with self._output:
            self._receive()
            for model, tests in list(self._waiting.items()):
                tests.discard(nodeid)
                if not tests:
                    del self._waiting[model]
                    if self._waiting:
                        self._print_table(model)

    def _print_table(self, model: str) -> None:
        reports = (report for each in self._builder.reports.values() for report in each)
        rows = [row for report in reports for row in report.rows if isinstance(row, CaseResult)]
        start = empty_run(self._worker.session.harness, "")
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and (table := model_table(start.model_copy(update={"cases": rows}), model)):
            self._bars.erase()
            terminal.write(f"\n\n{table}\n\n", flush=True)

    def _record(self, report: pytest.TestReport) -> None:
        # A test that is skipped in a fixture, or lost with its worker, has no call.
        if report.when == "call" or not report.passed:
            outcome: Outcome = report.outcome
            if report.skipped and hasattr(report, "wasxfail"):
                outcome = "xfailed"
            self._builder.endings[report.nodeid] = (outcome, _message(report))
            self._times[report.nodeid] = (report.start, report.stop)

    @pytest.hookimpl(trylast=True)  # After xdist has stopped its workers.
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stop_listening()
        worker, builder = self._worker, self._builder
        if self._hint:
            self._closing_lines.append(self._hint)
        if self._refusal:
            self._fail(session, self._refusal, pytest.ExitCode.USAGE_ERROR)
        if self._config.option.collectonly or not (builder.plan.rows or builder.reports):
            return

        start = empty_run(worker.session.harness, repeating_command(self._config, worker.options))
        baseline = worker.session.baseline if worker.options.baseline else None
        worker.release()
        try:
            run = builder.build(start, baseline)
            page = self._write(run)
            self._summary = summary(run)
            self._closing_lines.append(f"Report: {page}")
        except AttrEvalError as error:
            self._fail(session, str(error))
            return
        if _measured_nothing(run):
            self._fail(session, "Nothing was measured.")
        elif run.comparison and run.comparison.fails:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _write(self, run: Run) -> Path:
        scratch, folder = self._worker.scratch, claim_folder(self._worker.options.out)
        write_run(run, folder)
        if self._worker.options.trials:
            join_parts(measured_cases(run.cases), scratch / "trials", folder / TRIALS_FILE)
        copy_files(scratch / THUMBNAILS, folder / THUMBNAILS)
        write_reports(run, folder)
        times = {
            row.id: self._times[test]
            for test, reports in self._builder.reports.items()
            if test in self._times
            for report in reports
            for row in report.rows
        }
        write_allure(run, times, folder / "allure-results")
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


def _message(report: pytest.TestReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    if crash := getattr(report.longrepr, "reprcrash", None):
        return str(crash.message)
    return report.longreprtext
