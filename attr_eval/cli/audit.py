"""Audit a set of images. Exits 1 if anything is at fault."""

import sys
from argparse import Namespace

from attr_eval.measuring.stimuli import Stimuli
from attr_eval.options import Options, options_from
from attr_eval.progress import Bars
from attr_eval.stimuli.audit import CHECKS, audit
from attr_eval.stimuli.table import ImageSet


def main(arguments: Namespace) -> int:
    stimuli = Stimuli.open(options_from(arguments, Options), Bars(sys.stderr))
    return print_audit(stimuli.images())


def print_audit(images: ImageSet) -> int:
    findings = audit(images, Bars(sys.stderr))
    print(f"Audit of {len(images.images):,} images in {len(images.classes):,} classes")
    for fate, count in images.row_counts.items():
        print(f"  label rows {fate}: {count:,}")
    for name, finding in findings.items():
        mark = "FAIL" if finding.faults else "skip" if finding.skipped else "ok"
        print(f"{mark:4}  {name:10}  {finding.skipped or CHECKS[name]}")
        for fault in finding.faults:
            print(f"      {fault}")
    return int(any(finding.faults for finding in findings.values()))
