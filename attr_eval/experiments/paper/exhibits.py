"""Where the paper shows each task, and what a reader must know of the comparison with it."""

from collections.abc import Iterator

from attr_eval.core.case import BY_PROTOTYPE, BY_TEXT, Task
from attr_eval.experiments.paper.controls import is_informative
from attr_eval.experiments.paper.ranges import expectation
from attr_eval.options import DEFAULT_PROMPT
from attr_eval.results.exhibits import Place
from attr_eval.results.tasks import Results
from attr_eval.stimuli.design import MIN_CLASSES

EXHIBITS = {
    "Figure 3": (
        "Classes by prototype",
        "Does a model tell kinds of object apart, from images alone? This checks that "
        "it works at all.",
    ),
    "Figure 4": ("Classes by text", "Does it match an image to the name of its class?"),
    "Figure 5": (
        "Attributes by prototype",
        "Within a class, does it tell the values of an attribute apart, from images alone?",
    ),
    "Figure 6": (
        "Attributes by text",
        "Does it match an image to a prompt such as “red ball”? For size the paper gives "
        "no number. For CVCL on color it says only “at chance”, shown as 25.",
    ),
    "Table 1": ("Size synonyms by text", "Do other words for small and large fare better?"),
}


def place_of(task: Task) -> Place:
    by_prototype = task.mode == BY_PROTOTYPE
    if task.adjective:
        label, panel = "Table 1", task.adjective
    elif task.attribute == "class":
        label = "Figure 3" if by_prototype else "Figure 4"
        panel = "photos" if task.images == "photos" else "images"
    else:
        label, panel = "Figure 5" if by_prototype else "Figure 6", task.attribute
    title, question = EXHIBITS[label]
    return Place(label, title, panel, question, drawn=label.startswith("Figure"))


def remarks(results: Results) -> Iterator[str]:
    run = results.run
    for model in results.custom:
        yield (
            f"{results.name(model)} ran on a file that was given with --weights. "
            "It is still held to the paper's values."
        )
    for kind, images in run.images.items():
        what = {"synthetic": "images", "photos": "photos"}.get(kind)
        if what and images.origin == "own":
            yield f"The {what} are the user's own, so no tolerance applies."
        elif what and images.standard is False:
            yield f"The {what} are not the default or a published set, so no tolerance applies."
        elif what and images.standard and len(images.classes) < MIN_CLASSES:
            yield f"The {what} have under {MIN_CLASSES} classes, so no tolerance applies."
    if run.protocol.words:
        yield "A word map changed the prompts, so no text test is held to the paper."
    if isinstance(run.protocol.prompt, list):
        yield "The prompts are an ensemble, so no text test is held to the paper."
    elif run.protocol.prompt != DEFAULT_PROMPT:
        yield f"The prompt is “{run.protocol.prompt}”, so no text test is held to the paper."
    for model in {
        it.task.model: None for it in results.measured if it.tolerance and it.task.mode == BY_TEXT
    }:
        control = expectation(Task(model, "class", BY_TEXT), "builtin")
        if control and not is_informative(control):
            yield (
                f"{results.name(model)} is near chance on class names even in the paper, so only "
                "its image tower could be checked for working weights."
            )
    if not any(row.case.images == "photos" for row in run.cases) and not run.settings.get("photos"):
        yield "The class tests on real photos were not run: --photos konkle adds them."
