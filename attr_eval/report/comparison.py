"""A comparison with a baseline, in words: for the terminal, a pull request and the page."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from attr_eval.core.comparison import Change, Comparison
from attr_eval.report.markup import Table, markdown, wrapped
from attr_eval.results.names import counted, number, signed

MAX_MOVES = 5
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
    changes = sorted(comparison.changes, key=lambda each: (each.difference or 0, each.task))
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
        notes=[*_sensitivity(of["unchanged"]), _rule(comparison), *comparison.notes],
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
        bounds = number(None)
        if difference is not None and margin is not None:
            bounds = f"{signed(difference - margin)} to {signed(difference + margin)}"
        p_value = number(None) if change.p_value is None else f"{change.p_value:.2g}"
        numbers = (number(change.old), number(change.new), signed(difference), bounds, p_value)
        rows.append((name, *numbers))
    return Table(HEADER, rows, numeric=range(1, len(HEADER)))


def _details(change: Change) -> list[str]:
    moves = _moves("Classes", change.moved_classes), _moves("Values", change.moved_values)
    return [line for line in (change.reason, *moves) if line]


def _moves(what: str, moves: Mapping[str, float]) -> str:
    largest = [f"{name} {signed(move)}" for name, move in moves.items() if round(move, 1)]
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


def _rule(comparison: Comparison) -> str:
    limits = comparison.thresholds
    return (
        f"In points, a drop fails if it is over {limits.tolerance:g} with "
        f"p < {limits.alpha:g}/{comparison.baseline_tasks} (one-sided, paired over classes), "
        f"if it is over {limits.mean_drop:g}, or if one class loses over {limits.class_drop:g}."
    )
