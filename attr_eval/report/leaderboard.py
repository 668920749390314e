"""The ranks of a run's models on each test, and the differences behind them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

from attr_eval.core.case import Task
from attr_eval.core.measurement import Quantity
from attr_eval.regression.ranking import Pair, Ranking, Standing, rankings
from attr_eval.report.markup import Table, wrapped
from attr_eval.results.names import MISSING, full_title, in_order, metric_title, number, span
from attr_eval.results.tasks import Results
from attr_eval.storage.spreadsheet import Cell, to_csv

RANKS = (
    "A range of ranks means that the model cannot be told apart from some others. A test's ranks "
    "hold together with 95% confidence."
)
TEST_COLUMNS = tuple(it.name for it in fields(Task) if it.name not in {"model", "layer"})


@dataclass(frozen=True)
class Leaderboard:
    results: Results
    rankings: list[Ranking]

    ranks_caption = f"Each model's value, and its rank in brackets. {RANKS}"
    differences_caption = (
        "The first model less the second, over the same classes and trials; for thresholds, "
        "their ratio. The 95% intervals are corrected for a test's number of pairs."
    )

    @classmethod
    def of(cls, results: Results) -> Leaderboard:
        """The attributes are the question, so the class tests and the synonyms come last."""
        found = rankings(results.run.cases)
        return cls(results, sorted(found, key=lambda ranking: not _is_main(ranking.test)))

    def lines(self) -> list[str]:
        """For the terminal."""
        lines = []
        for ranking in self.rankings:
            if _is_main(ranking.test):
                ranks = (f"{self.results.name(it.model)} {_ranks(it)}" for it in ranking.standings)
                lines += wrapped(f"{_title(ranking)}: {', '.join(ranks)}", "  ")
        return [*wrapped(f"Ranks. {RANKS}", hang=""), *lines] if lines else []

    @property
    def ranks(self) -> Table:
        """A row for each test and a column for each model, with its value and its ranks."""
        ranked = (it.model for ranking in self.rankings for it in ranking.standings)
        models, rows = in_order(ranked, self.results.colors), []
        for ranking in self.rankings:
            cells = {
                it.model: f"{number(it.result.value, ranking.metric)} ({_ranks(it)})"
                for it in ranking.standings
            }
            row = [_title(ranking), metric_title(ranking.metric)]
            rows.append([*row, *(cells.get(model, MISSING) for model in models)])
        header = ["Test", "Metric", *map(self.results.name, models)]
        return Table(header, rows, numeric=range(2, len(header)))

    @property
    def differences(self) -> Table:
        rows = [
            [
                full_title(ranking.test),
                *map(self.results.name, (pair.first, pair.second)),
                "×" * ranking.metric.logarithmic + number(middle, ranking.metric),
                span((low, high), ranking.metric),
                "yes" if pair.is_clear else "no" if pair.classes else "not comparable",
            ]
            for ranking in self.rankings
            for pair in ranking.pairs
            for middle, low, high in [_difference(pair, ranking.metric)]
        ]
        header = ["Test", "First", "Second", "Difference", "95% interval", "Told apart"]
        return Table(header, rows, numeric={3, 4})

    def files(self) -> Iterator[tuple[str, str]]:
        """The name and the text of each file under tables/."""
        if not self.rankings:
            return
        for stem, caption, table in (
            ("leaderboard", self.ranks_caption, self.ranks),
            ("differences", self.differences_caption, self.differences),
        ):
            yield f"{stem}.md", f"{caption}\n\n{table.as_markdown()}"
            yield f"{stem}.tex", f"% {caption}\n% Needs booktabs.\n{table.as_latex()}"
        standings: list[list[Cell]] = [
            [*_key(ranking), it.model, _rounded(it.result.value), it.best, it.worst]
            for ranking in self.rankings
            for it in ranking.standings
        ]
        columns = ("metric", "model", "value", "best_rank", "worst_rank")
        yield "leaderboard.csv", to_csv((*TEST_COLUMNS, *columns), standings)
        pairs: list[list[Cell]] = [
            [
                *_key(ranking),
                *(it.first, it.second, it.classes, ranking.metric.logarithmic),
                *map(_rounded, _difference(it, ranking.metric)),
                it.is_clear,
            ]
            for ranking in self.rankings
            for it in ranking.pairs
        ]
        named = ("metric", "first", "second", "classes", "is_ratio")
        numbers = ("difference", "ci_low", "ci_high", "told_apart")
        yield "differences.csv", to_csv((*TEST_COLUMNS, *named, *numbers), pairs)


def _is_main(test: Task) -> bool:
    return test.attribute != "class" and not test.adjective


def _title(ranking: Ranking) -> str:
    return full_title(ranking.test) + ", highest first" * (ranking.metric.better == "neither")


def _ranks(standing: Standing) -> str:
    return "–".join(map(str, dict.fromkeys([standing.best, standing.worst])))


def _key(ranking: Ranking) -> list[str]:
    return [*(getattr(ranking.test, column) for column in TEST_COLUMNS), ranking.metric.name]


def _difference(pair: Pair, metric: Quantity) -> list[float | None]:
    """With the ends of its interval. A logarithmic metric's points become ratios again."""
    if pair.difference is None:
        return [None] * 3
    offsets = (0, None, None) if pair.margin is None else (0, -pair.margin, pair.margin)
    points = [None if offset is None else pair.difference + offset for offset in offsets]
    if not metric.logarithmic:
        return points
    # With two classes an interval can be wider than a float holds.
    return [None if it is None or it > 70_000 else math.exp(it / 100) for it in points]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
