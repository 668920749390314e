"""Read people's answers. Who gave them is forgotten here, and goes no further."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from attr_eval.core.draws import Uniform
from attr_eval.errors import OptionError, listed
from attr_eval.experiments.study.folder import Study
from attr_eval.models.catalog import BUILTIN_MODELS, check_name
from attr_eval.stimuli.labels import clean_label
from attr_eval.stimuli.sheet import Sheet

MAX_PARTICIPANTS = 2000  # Error consistency compares every pair of them.
SIDES = ("left", "right")
TOTALS = ("total", "totals", "sum")  # A spreadsheet's last row, whose sum may pass for a trial.
type Choices = dict[str, dict[int, str]]  # By participant, and by the trial's place.


def read_groups(
    options: Sequence[str], study: Study, models: Collection[str]
) -> dict[str, Uniform]:
    """For each group, (participants, trials): 1 if right, 0 if wrong, and NaN if unanswered."""
    groups: dict[str, Choices] = {}
    for option in options:
        name, _, file = option.partition("=")
        if not file:
            raise OptionError(f"Cannot use --answers {option!r}. Write NAME=FILE.")
        check_name(name)
        if name in models or name in BUILTIN_MODELS:
            raise OptionError(f"{name} is a model's name. Give the group in --answers another.")
        _read(Path(file).expanduser(), study, groups.setdefault(name, {}))
    return {name: _marked(choices, study) for name, choices in groups.items()}


def _read(path: Path, study: Study, group: Choices) -> None:
    """The page saves all answers every time, so an answer that comes again counts once."""
    sheet = Sheet(path, ("participant", "trial", "choice"), ("study",))
    places = {row["trial"]: place for place, row in enumerate(study.trials)}
    problems, answered = [], False
    for number, cells in sheet:
        who, choice = clean_label(cells["participant"], ""), clean_label(cells["choice"], "choice")
        if who in TOTALS and not choice:
            continue
        place = places.get(clean_label(cells["trial"], "trial"))
        if clean_label(cells.get("study", ""), "study") not in {"", study.id}:
            problem = f"is from the study {cells['study']!r}, and this one is {study.id!r}"
        elif not who:
            problem = "has no participant"
        elif place is None:
            problem = f"has the trial {cells['trial']!r}, but the study's are 1 to {len(places)}"
        elif choice and choice not in SIDES:
            problem = f"has the choice {cells['choice']!r}; write left, right or nothing"
        else:
            choices, answered = group.setdefault(who, {}), answered or bool(choice)
            if not choice or choices.setdefault(place, choice) == choice:
                continue
            problem = (
                "contradicts an earlier answer to its trial; do two participants share a code?"
            )
        problems.append((number, problem))
    if faults := [f"row {number} {what}" for number, what in sorted(problems + sheet.problems)]:
        raise OptionError(f"Cannot use the answers in {path}:\n{listed(faults)}\nCorrect the rows.")
    if not answered:
        raise OptionError(f"{path} holds no answer. Check its column 'choice'.")
    if len(group) > MAX_PARTICIPANTS:
        raise OptionError(
            f"{path} takes its group over {MAX_PARTICIPANTS:,} people. Split the group."
        )


def _marked(group: Choices, study: Study) -> Uniform:
    targets = [row["target"] for row in study.trials]
    right = np.full((len(group), len(targets)), np.nan)
    for row, choices in zip(right, group.values(), strict=True):
        row[list(choices)] = [choice == targets[place] for place, choice in choices.items()]
    # In order of their answers, so that no result depends on names or on the order of the rows.
    return right[np.lexsort(right.T)]
