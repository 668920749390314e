"""A comparison with a baseline, in words: for the terminal, a pull request and the page."""

import math
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from attr_eval.core.comparison import Change, Comparison
from attr_eval.core.measurement import ACCURACY
from attr_eval.report.markup import Table, markdown, wrapped
from attr_eval.results.names import counted, metric_title, number, signed

MAX_MOVES = 5
MIN_P = 1e-12  # Under this, taking a p from 1 leaves only rounding.
HEADER = ("Test", "Old", "New", "Change", "95% interval", "p")


@dataclass(frozen=True)
class Group:
    """Changes of one kind. `details` has the lines that explain each row of the table."""

    title: str
    table: Table
    details: list[list[str]]


@dataclass(frozen=True)
class Account:
    fails: bool
    verdict: str
    causes: list[str]
    groups: list[Group]
    unchanged: Table
    notes: list[str]


def account_of(comparison: Comparison, custom: Collection[str] = ()) -> Account:
    """`custom` names the models that ran on custom weights."""
    changes = sorted(comparison.changes, key=lambda each: (_gain(each), each.task))
    of = {
        status: [change for change in changes if change.status == status]
        for status in ("regressed", "lost", "gained", "unchanged")
    }
    titled = {
        "Regressions": of["regressed"],
        "In the baseline, but not measured now": of["lost"],
        "Gains": of["gained"][::-1],
    }
    fails = comparison.fails
    counts = ", ".join(f"{len(some)} {status}" for status, some in of.items() if some)
    opening = "Worse than" if fails else "No worse than" if changes else "Nothing to compare with"
    among = ""
    if len(changes) < comparison.baseline_tasks:
        among = f", out of its {comparison.baseline_tasks}"
    return Account(
        fails=fails,
        verdict=f"{opening} the baseline {comparison.baseline}. "
        + (f"Of {counted(len(changes), 'test')}{among}: {counts}." if changes else ""),
        causes=comparison.causes or ["No recorded input differs."],
        groups=[
            Group(title, _table(some, custom), [_details(change) for change in some])
            for title, some in titled.items()
            if some
        ],
        unchanged=_table(of["unchanged"], custom),
        notes=[*_sensitivity(of["unchanged"]), *_rule(comparison), *comparison.notes],
    )


def comparison_text(comparison: Comparison, custom: Collection[str] = ()) -> str:
    account = account_of(comparison, custom)
    lines = [*wrapped(account.verdict), "", "What differs"]
    lines += [line for cause in account.causes for line in wrapped(cause, "  ")]
    for group in account.groups:
        header = (group.title, *HEADER[1:])
        indented = [(f"  {task}", *rest) for task, *rest in group.table.rows]
        heading, *rows = Table(header, indented, group.table.numeric).as_lines()
        lines += ["", heading]
        for row, details in zip(rows, group.details, strict=True):
            lines += [row, *(line for detail in details for line in wrapped(detail, " " * 6))]
    return "\n".join([*lines, "", *(line for note in account.notes for line in wrapped(note))])


def comparison_markdown(comparison: Comparison, custom: Collection[str] = ()) -> str:
    account = account_of(comparison, custom)
    blocks = [
        f"## attr_eval: {'worse than the baseline' if account.fails else 'no regression'}\n",
        markdown(account.verdict) + "\n",
        "### What differs\n",
        _bullets(account.causes),
    ]
    for group in account.groups:
        explained = [
            f"- **{markdown(row[0])}**\n{_bullets(details, '  ')}"
            for row, details in zip(group.table.rows, group.details, strict=True)
            if details
        ]
        blocks += [f"### {group.title}\n", group.table.as_markdown(), "".join(explained)]
    blocks += ["### Notes\n", _bullets(account.notes)]
    return "\n".join(filter(None, blocks))


def _bullets(lines: Sequence[str], indent: str = "") -> str:
    return "".join(f"{indent}- {markdown(line)}\n" for line in lines)


def _table(changes: Sequence[Change], custom: Collection[str]) -> Table:
    rows = []
    for change in changes:
        task, difference, margin = change.task, change.difference, change.margin
        name = task.id + (" (custom weights)" if task.model in custom else "")
        if change.baseline_model != task.model:
            name += f" against {change.baseline_model}"
        if change.metric != ACCURACY:
            name += f", {metric_title(change.metric)}"
        bounds = number(None)
        if difference is not None and margin is not None:
            low, high = (_moved(difference + sign * margin, change) for sign in (-1, 1))
            bounds = f"{low} to {high}"
        old, new = (number(value, change.metric) for value in (change.old, change.new))
        rows.append((name, old, new, _moved(difference, change), bounds, _p_value(change)))
    return Table(HEADER, rows, numeric=range(1, len(HEADER)))


def _gain(change: Change) -> float:
    difference = change.difference or 0
    gains = {"higher": difference, "lower": -difference, "neither": -abs(difference)}
    return gains[change.metric.better]


def _moved(points: float | None, change: Change) -> str:
    if points is not None and change.metric.logarithmic:
        return f"{signed(100 * math.expm1(points / 100))}%"
    return signed(points)


def _p_value(change: Change) -> str:
    """One-sided, in the direction of the change. The stored one is for a drop."""
    if change.p_value is None or not change.difference:
        return number(None)
    p = change.p_value if change.difference < 0 else 1 - change.p_value
    return f"{p:.2g}" if p >= MIN_P else f"<{MIN_P:g}"


def _details(change: Change) -> list[str]:
    moves = (
        _moves("Classes", change.moved_classes, change),
        _moves("Values", change.moved_values, change),
    )
    return [line for line in (change.reason, *moves) if line]


def _moves(what: str, moves: Mapping[str, float], change: Change) -> str:
    largest = [f"{name} {_moved(move, change)}" for name, move in moves.items() if round(move, 1)]
    return f"{what} that moved most: {', '.join(largest[:MAX_MOVES])}" if largest else ""


def _sensitivity(unchanged: Sequence[Change]) -> list[str]:
    limits = {each.task.id: each.could_miss for each in unchanged if each.could_miss is not None}
    if not limits:
        return []
    weakest = max(limits, key=limits.__getitem__)
    typical, most = number(statistics.median(limits.values())), number(limits[weakest])
    worst = f" in the median test, and {most} in {weakest}" if most != typical else ""
    return [
        f"Where nothing changed, a drop of up to {typical} points could have been missed{worst}."
    ]


def _rule(comparison: Comparison) -> Iterator[str]:
    limits = comparison.thresholds
    yield (
        f"In points, a drop fails if it is over {limits.tolerance:g} with "
        f"p < {limits.alpha:g}/{comparison.baseline_tasks} (one-sided, paired over classes), "
        f"if it is over {limits.mean_drop:g}, or if one class loses over {limits.class_drop:g}."
    )
    for metric in {each.metric.name: each.metric for each in comparison.changes}.values():
        if metric.better != "higher":
            way = "a rise" if metric.better == "lower" else "a change either way"
            yield f"For the metric “{metric.name}”, {way} counts as a drop."
        if metric.logarithmic:
            yield f"For the metric “{metric.name}”, a point is a change of about 1%."
