"""A run as Allure's results, with no host name, process or path in them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from allure_commons import model2
from allure_commons.logger import AllureFileLogger

from attr_eval.core.case import Task
from attr_eval.core.comparison import Change
from attr_eval.core.measurement import Measurement
from attr_eval.core.rows import CaseResult, ClaimResult, Row
from attr_eval.core.run import Run
from attr_eval.measuring.experiment import Experiment
from attr_eval.report.layout import experiments_of
from attr_eval.results.names import metric_title, number, with_interval
from attr_eval.storage.digests import digest_of
from attr_eval.storage.files import atomically
from attr_eval.storage.spreadsheet import to_csv

STATUSES = {"passed": "passed", "failed": "failed", "xfailed": "skipped", "skipped": "skipped"}
# A category takes the results whose message starts with one of its words.
CATEGORIES = {
    "Regression": ["regression"],
    "Paper deviation": ["deviates", "known deviation", "inconclusive", "unconfirmed"],
    "Invalid": ["invalid", "error"],
    "Not measured": ["not measured", "not run", "skipped"],
    "Image audit": ["failed", "xfailed"],
}


def write_allure(run: Run, times: Mapping[str, tuple[float, float]], folder: Path) -> None:
    """`times` has when each row started and stopped, in seconds, by its id."""
    changes = {change.task: change for change in run.comparison.changes} if run.comparison else {}
    experiments = experiments_of(run)
    with atomically(folder) as partial:
        logger = AllureFileLogger(partial)
        for row in run.rows:
            result = _result(row, run, changes, experiments)
            if row.id in times:
                result.start, result.stop = (round(1000 * each) for each in times[row.id])
            if isinstance(row, CaseResult) and row.measurement:
                result.attachments = list(_attach(row.measurement, result.uuid, logger))
            logger.report_result(result)
        categories = [
            {"name": name, "messageRegex": f"({'|'.join(words)}):[\\s\\S]*"}
            for name, words in CATEGORIES.items()
        ]
        (partial / "categories.json").write_text(json.dumps(categories))
        (partial / "environment.properties").write_text("".join(_environment(run)))


def _result(
    row: Row, run: Run, changes: Mapping[Task, Change], experiments: Mapping[str, Experiment]
) -> model2.TestResult:
    kind: str = getattr(row, "verdict", row.outcome)
    parameters: dict[str, object] = {}
    if isinstance(row, CaseResult):
        place = experiments[row.case.experiment].place(row.case.task)
        groups = (f"{place.label}: {place.title}", row.case.model, place.panel)
        parameters = {name: value for name, value in vars(row.case).items() if value != ""}
        if row.case.task in changes and changes[row.case.task].fails:
            kind = "regression"
        lines = list(_case_lines(row, changes.get(row.case.task), run))
    elif isinstance(row, ClaimResult):
        groups = ("Claims", f"Claim {row.number}", ", ".join(row.models) or "vocabulary")
        lines = [row.statement, *row.evidence]
    else:
        groups, lines = ("Image audit", row.title, "images"), row.faults

    status = "broken" if kind == "error" else STATUSES.get(row.outcome, "skipped")
    names = ("epic", "feature", "story", "parentSuite", "suite", "subSuite")
    labels = [*zip(names, groups * 2, strict=True), ("tag", kind), ("framework", "pytest")]
    return model2.TestResult(
        uuid=digest_of([run.created, row.id]),
        # From the id alone, so that history outlasts a change of folder, file or way of running.
        historyId=digest_of(row.id),
        testCaseId=digest_of(row.id),
        name=row.id,
        fullName=f"attr_eval#{row.id}",
        status=status,
        # A message is shown as plain text, where a description would be read as markup.
        statusDetails=model2.StatusDetails(
            message="\n".join([f"{kind}: {row.reason}".strip(), *lines])
        ),
        labels=[model2.Label(name, value) for name, value in labels],
        parameters=[model2.Parameter(name, str(value)) for name, value in parameters.items()],
    )


def _case_lines(row: CaseResult, change: Change | None, run: Run) -> Iterator[str]:
    if measured := row.measurement:
        metric = measured.metric
        chance = "" if measured.chance is None else f", chance {number(measured.chance, metric)}"
        yield f"{metric_title(metric)}: {with_interval(measured)}{chance}"
    if expected := row.expected:
        tolerance = f"{expected.low:g} to {expected.high:g}"
        yield f"{expected.source}: {number(expected.paper)}, with a tolerance of {tolerance}"
    if change and change.difference is not None:
        old, new = (number(value, change.metric) for value in (change.old, change.new))
        yield f"Baseline: {old} → {new}, {change.status}"
    if change and change.status != "unchanged" and run.comparison:
        yield from run.comparison.causes


def _attach(
    measured: Measurement, uuid: str, logger: AllureFileLogger
) -> Iterator[model2.Attachment]:
    confusion = [
        (target, chosen, count)
        for target, choices in measured.confusion.items()
        for chosen, count in choices.items()
    ]
    tables = {
        "classes": to_csv(["class", measured.metric.name], measured.per_class.items()),
        "confusion": to_csv(["target", "chosen", "trials"], confusion),
    }
    for name, table in tables.items():
        source = f"{uuid}-{name}-attachment.csv"
        logger.report_attached_data(table, source)
        yield model2.Attachment(name, source, "text/csv")


def _environment(run: Run) -> Iterator[str]:
    entries: dict[str, object] = {**run.settings, "prompt": run.protocol.prompt, **run.libraries}
    for name, model in run.models.items():
        entries[f"weights.{name}"] = f"{model.source} ({model.fingerprint.get('weights', '')[:12]})"
    for key, value in entries.items():
        if value:
            yield f"{_escaped(key)}={_escaped(str(value))}\n"


def _escaped(text: str) -> str:
    """As a Java properties file wants it."""
    return re.sub(r"[ =:#!]", r"\\\g<0>", json.dumps(text)[1:-1])
