"""When a case is held to the paper's range, and the class tests that it must pass first.

Broken weights are at chance, and several ranges include chance.
"""

from collections.abc import Iterator
from contextlib import suppress

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, SEEDS, Task
from attr_eval.core.rows import Expectation
from attr_eval.errors import InvalidMeasurement, NotMeasurable
from attr_eval.experiments.paper.ranges import PAPER_CHANCE, expectation
from attr_eval.measuring.harness import Harness
from attr_eval.results.names import MODE_NAMES
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, MIN_CLASSES, QUICK_CLASSES


def applicable_range(task: Task, harness: Harness) -> Expectation | None:
    source = harness.stimuli.sources.get(task.images)
    if source is None or not source.standard:
        return None
    if task.mode == BY_TEXT and not harness.wording.is_default:
        return None
    # Fewer give no interval worth the name.
    if len({*harness.stimuli.classes} & {*source.classes}) < MIN_CLASSES:
        return None
    return expectation(task, source.origin)


def controls_of(task: Task, harness: Harness) -> Iterator[tuple[Task, float, list[Harness]]]:
    """Each control, the least that it must score, and the classes on which it is tried in turn."""
    if applicable_range(task, harness) is None:
        return
    # A few classes can be hard ones, so the last word is with all that the source has.
    every = {*CLASS_TEST_CLASSES} & {*harness.stimuli.sources[task.images].classes}
    own, quick = every & {*harness.stimuli.classes}, every & {*QUICK_CLASSES}
    first = next((some for some in (own, quick) if len(some) >= MIN_CLASSES), every)
    tries = [harness if first == own else harness.with_classes(first)]
    tries += [harness.with_classes(every)] if first != every else []
    for mode in dict.fromkeys([BY_PROTOTYPE, task.mode]):
        control = Task(task.model, "class", mode, images=task.images)
        if (expected := applicable_range(control, harness)) and is_informative(expected):
            yield control, expected.low, tries


def is_informative(expected: Expectation) -> bool:
    """CVCL's class result by text is itself near chance, so it cannot show working weights."""
    return expected.low > 2 * PAPER_CHANCE


def require_working_weights(task: Task, harness: Harness) -> None:
    for control, least, tries in controls_of(task, harness):
        found = "the images have too few of the paper's 23 classes to check that"
        for other in tries:
            with suppress(NotMeasurable):
                accuracy = other.measure(control.at(SEEDS[0])).accuracy or 0
                if accuracy >= least:
                    break
                found = f"it scores {accuracy:.1f}% there, under the range's {least:g}%"
        else:
            raise InvalidMeasurement(
                f"A verdict counts only if {task.model} tells classes apart "
                f"{MODE_NAMES[control.mode]}, and {found}. Check that these are its trained "
                "weights, or add them with --model, which has no ranges."
            )
