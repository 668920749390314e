"""A task's seeds taken together, as the tables, the claims and the comparison use them."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from attr_eval.core.case import Task
from attr_eval.core.measurement import Measurement, ValueResult
from attr_eval.core.rows import CaseResult
from attr_eval.core.statistics import margin

type BySeed = Mapping[int, Measurement]


class Pooled(Measurement):
    sd: float | None  # The sample standard deviation over seeds; None with one seed.
    seeds: int


def pool(measurements: Sequence[Measurement]) -> Pooled:
    """Means over seeds. What has no mean, such as the error examples, is the first seed's."""
    values = [each.value for each in measurements if each.value is not None]
    means: dict[str, object] = {}
    if len(measurements) > 1:
        per_class = by_key(statistics.fmean, (each.per_class for each in measurements))
        means = {
            "value": _mean(values),
            "margin": margin(list(per_class.values())),
            "chance": _mean(each.chance for each in measurements),
            "trials": sum(each.trials for each in measurements),
            "per_class": per_class,
            "per_value": by_key(_pool_value, (each.per_value for each in measurements)),
            "confusion": by_key(
                lambda rows: by_key(sum, rows), (each.confusion for each in measurements)
            ),
            "parts": by_key(pool, (each.parts for each in measurements)),
        }
    sd = statistics.stdev(values) if len(values) > 1 else None
    return Pooled.model_validate(dict(measurements[0], **means, sd=sd, seeds=len(measurements)))


def measurements_by_task(results: Iterable[CaseResult]) -> dict[Task, dict[int, Measurement]]:
    """The valid measurements of each task, by seed."""
    tasks: dict[Task, dict[int, Measurement]] = {}
    for result in results:
        if result.measurement:
            tasks.setdefault(result.case.task, {})[result.case.seed] = result.measurement
    return tasks


def pool_by_task(results: Iterable[CaseResult]) -> dict[Task, Pooled]:
    return {
        task: pool(list(seeds.values())) for task, seeds in measurements_by_task(results).items()
    }


def by_key[Value, Result](
    combine: Callable[[list[Value]], Result], tables: Iterable[Mapping[str, Value]]
) -> dict[str, Result]:
    columns = defaultdict(list)
    for table in tables:
        for key, value in table.items():
            columns[key].append(value)
    return {key: combine(values) for key, values in columns.items()}


def _pool_value(results: Sequence[ValueResult]) -> ValueResult:
    means = by_key(_mean, map(dict, results))
    return ValueResult.model_validate(means | {"trials": sum(each.trials for each in results)})


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
