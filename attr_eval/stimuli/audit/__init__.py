"""Check that a set of images varies what its labels say, and nothing else."""

from dataclasses import dataclass, field

from attr_eval.errors import NotMeasurable
from attr_eval.progress import Progress, silent
lazy from attr_eval.stimuli.audit import balance, frame, hue, leaks, order
lazy from attr_eval.stimuli.audit.measured import measure_set
lazy from attr_eval.stimuli.table import ImageSet

__all__ = ["CHECKS", "Finding", "audit"]

CHECKS = {
    "cells": "Every class has every combination of labels",
    "duplicates": "No picture appears twice",
    "background": "The background is plain, and the same throughout",
    "cropping": "The frame cuts no object",
    "hue": "Each object has the color of its label",
    "extent": "Sizes are in order and follow their rule",
    "roughness": "Bumpy objects are rougher than smooth ones",
    "leaks": "No attribute gives another away",
}


@dataclass(frozen=True)
class Finding:
    faults: list[str] = field(default_factory=list)  # Sentences that name what is at fault.
    skipped: str = ""  # Why the check does not apply, if it does not.


def audit(images: ImageSet, progress: Progress = silent) -> dict[str, Finding]:
    """Run every check, in the order of CHECKS."""

    checks = {
        "cells": balance.cells,
        "duplicates": balance.duplicates,
        "background": frame.background,
        "cropping": frame.cropping,
        "hue": hue.hue,
        "extent": order.extent,
        "roughness": order.roughness,
        "leaks": leaks.leaks,
    }
    measured = measure_set(images, progress)
    findings = {}
    for name in CHECKS:
        try:
            findings[name] = Finding(faults=list(checks[name](measured)))
        except NotMeasurable as reason:
            findings[name] = Finding(skipped=str(reason))
    return findings
