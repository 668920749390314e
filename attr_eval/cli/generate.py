"""Generate images with a diffusion model, and audit them."""

import re
import sys
from argparse import Namespace
from pathlib import Path

from attr_eval.cli.audit import print_audit
from attr_eval.errors import OptionError
from attr_eval.machine.devices import check_accelerator
from attr_eval.options import Options, options_from
from attr_eval.progress import Bars
from attr_eval.stimuli.export import MANIFEST
from attr_eval.stimuli.generation import generate
from attr_eval.stimuli.manifest import read_manifest


def main(arguments: Namespace) -> int:
    options, folder = options_from(arguments, Options), Path(arguments.out)
    check_accelerator(options.accelerator)
    if not (part := re.fullmatch(r"(\d+)/(\d+)", arguments.part)):
        raise OptionError(f"Cannot use --part {arguments.part}. Write it like 2/4.")
    misses = generate(
        Path(arguments.settings),
        folder,
        classes=[name for name in options.classes.split(",") if name.strip()],
        part=(int(part[1]), int(part[2])),
        accelerator=options.accelerator,
        progress=Bars(sys.stderr),
    )
    if misses:
        print(f"{len(misses):,} images never met their size bin:", *misses, sep="\n  ")
    print_audit(read_manifest(folder / MANIFEST))
    print(f"Use them with --stimuli {folder / MANIFEST}")
    return 0
