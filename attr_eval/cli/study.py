"""Write a study: two-choice trials to show to people."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from attr_eval.core.case import BY_PROTOTYPE
from attr_eval.errors import OptionError, unknown
from attr_eval.experiments.study.design import Condition, counterbalanced, two_choice_trials
from attr_eval.experiments.study.experiment import LADDER
from attr_eval.experiments.study.folder import PAGE, write_study
from attr_eval.experiments.thresholds.experiment import Thresholds
from attr_eval.measuring.harness import Harness
from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.options import RunOptions
from attr_eval.progress import Bars
from attr_eval.results.names import counted
from attr_eval.runner.direct import open_session
from attr_eval.stimuli.design import ATTRIBUTES
from attr_eval.stimuli.labels import clean_column
from attr_eval.storage.files import atomically, require_unused

MAX_TRIALS = 5000


def main(arguments: Namespace) -> int:
    folder, count = Path(arguments.out).expanduser(), arguments.trials
    require_unused(folder)
    if count > MAX_TRIALS or arguments.seed < 0:
        raise OptionError(f"Give --trials {MAX_TRIALS} or fewer, and a --seed of 0 or more.")
    named = [clean_column(name) for text in arguments.attributes for name in text.split(",")]
    stimuli = arguments.stimuli or "builtin"
    rendered = stimuli == "builtin" or stimuli.lower().endswith(".toml")
    options = RunOptions(
        stimuli=stimuli,
        classes=arguments.classes or "",
        turn=arguments.turn or "",
        attributes=() if rendered else tuple({*named} - {*ATTRIBUTES, "class"}),
    )
    rng = np.random.default_rng(arguments.seed)
    # An experiment lists its tasks for some model, which is never loaded here.
    with open_session(options, {"any": BUILTIN_MODELS["pixels"]}, Bars(sys.stderr)) as session:
        conditions = list(
            _conditions(session.harness, named, arguments.modes or [BY_PROTOTYPE], rng)
        )
        source, *_ = session.harness.stimuli.loaded.values()
    practice, picks = counterbalanced(conditions, count, rng)
    with atomically(folder.resolve()) as partial:
        study = write_study(partial, practice, picks, source)
    print(f"Wrote {counted(count, 'trial')} on {counted(len(study.labels), 'image')}.")
    if repeats := count - len({(pick.condition, pick.trial) for pick in picks}):
        print(f"{repeats:,} of them repeat an earlier one. More classes would give more.")
    print(f"Open {folder / PAGE} to run it. Score it with --study {folder} --answers NAME=FILE")
    return 0


def _conditions(
    harness: Harness, named: Sequence[str], modes: Sequence[str], rng: np.random.Generator
) -> Iterator[Condition]:
    thresholds = Thresholds()
    ladders = {task.attribute: task for task in thresholds.tasks(harness)}
    plain = list(harness.stimuli.attributes)
    offered = {
        mode: list(ladders) if mode == LADDER else [*plain, "class"] for mode in sorted(modes)
    }
    known = {name for names in offered.values() for name in names}
    for name in sorted({*named} - known):
        hint = f" For its ladder, add --mode {LADDER}." if name in ladders else ""
        raise OptionError(unknown("attribute", name, known) + hint)
    for mode, names in offered.items():
        if not (chosen := [it for it in names if (it in named if named else it != "class")]):
            raise OptionError(f"--mode {mode} needs an --attribute among {', '.join(names)}.")
        for name in chosen:
            if mode == LADDER:
                task = ladders[name]
                trials = thresholds.trials(task.at(0), thresholds.labels(task, harness))
                condition = Condition(mode, trials, thresholds.metric(task).unit)
            else:
                condition = Condition(
                    mode, two_choice_trials(harness.stimuli.labels(), name, mode, rng)
                )
            if not len(condition.trials):
                raise OptionError(
                    f"The images allow no trial of {name} in the mode {mode}. One needs two images "
                    "that differ in that alone, and a third as the probe unless words are. Add "
                    "images, or choose others with --attribute."
                )
            yield condition
