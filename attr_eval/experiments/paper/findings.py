"""One plain finding for each model and attribute. docs/experiments.md states the rule."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from attr_eval.core.case import BY_TEXT, Task
from attr_eval.core.measurement import Measurement
from attr_eval.experiments.paper.split import EVEN, PARTS, SEEING, WEIGHING, is_split
from attr_eval.experiments.probe import BY_PROBE
from attr_eval.results.tasks import Results

# With many classes, a score can be surely over chance and still be of no use.
SHARE_OVER_CHANCE = 0.2
TEXT = "text"


def findings(results: Results) -> Iterator[str]:
    measured = {result.task: result.pooled for result in results.measured if result.pooled}
    for task, pooled in measured.items():
        if task.experiment == "paper" and is_split(task) and pooled.parts.keys() >= {*PARTS}:
            tests = {part: pooled.parts[part] for part in PARTS} | _further(task, measured)
            numbers = ", ".join(f"{name} {test.value:.0f}" for name, test in tests.items())
            yield f"{results.name(task.model)}, {task.attribute}: {finding(tests)} ({numbers})."


def _further(task: Task, measured: Mapping[Task, Measurement]) -> dict[str, Measurement]:
    """The probe and the test by text, where they ran. Texture has no `released` test by text."""
    choices = [
        (BY_PROBE, replace(task, mode=BY_PROBE, protocol="", experiment="probe")),
        (TEXT, replace(task, mode=BY_TEXT, protocol="described")),
        (TEXT, replace(task, mode=BY_TEXT)),
    ]
    return {name: measured[other] for name, other in choices if other in measured}


def finding(tests: Mapping[str, Measurement]) -> str:
    passed = {name: _passed(name, test) for name, test in tests.items()}
    weighs = passed.pop(WEIGHING)
    if all(each is False for each in passed.values()):
        return "does not see it"
    if not any(passed.values()):
        return "unclear"
    if weighs is False:
        return "sees it, but form outweighs it"
    if passed.get(TEXT) is False:
        return "sees it, but has no word for it"
    if weighs and passed[SEEING] and passed.get(TEXT, True):
        return "uses it"
    return "unclear, though it sees it"


def _passed(name: str, test: Measurement) -> bool | None:
    """Whether the whole interval is over the pass mark, or under it. None if it is neither."""
    (low, high), chance = test.interval or (None, None), test.chance
    if low is None or high is None or chance is None:
        return None
    mark = EVEN if name == WEIGHING else chance + SHARE_OVER_CHANCE * (100 - chance)
    return True if low > mark else False if high < mark else None
