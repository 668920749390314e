"""Export the rendered images: those of the paper's design, or the ladders."""

import sys
from argparse import Namespace
from pathlib import Path

from attr_eval.errors import OptionError
from attr_eval.progress import Bars
from attr_eval.stimuli.export import MANIFEST, Provenance, export, read_provenance, write_provenance
from attr_eval.stimuli.ladders.audit import faults_of
from attr_eval.stimuli.ladders.collection import default_classes, load_ladders, read_turn
from attr_eval.stimuli.ladders.export import export_ladders
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import RenderSettings, read_settings
from attr_eval.stimuli.sources import choose_classes
from attr_eval.storage.checked import read_checked, write_checked
from attr_eval.storage.files import require_unused

LADDER_SETTINGS = "attr_eval-ladders.json"


def main(arguments: Namespace) -> int:
    settings = read_settings(Path(arguments.settings)) if arguments.settings else RenderSettings()
    source, folder = RenderedSource(settings), Path(arguments.out)
    source.check_shapes()
    classes = choose_classes(arguments.classes or "", source.classes)
    if arguments.ladders:
        chosen = list(classes) if arguments.classes else default_classes(source)
        return _write_ladders(source, chosen, read_turn(arguments.turn or ""), folder)
    if arguments.turn:
        raise OptionError("--turn is a setting of the ladders. Add --ladders, or leave it out.")
    made = {"settings": source.recorded_settings, "shapes": source.shape_digests(classes)}
    provenance = Provenance.model_validate({"origin": source.origin, **made})
    if (folder / MANIFEST).exists() or read_provenance(folder) != provenance:
        require_unused(folder)  # All but the same export, cut short.
    images = source.load(classes, Bars(sys.stderr))
    write_provenance(folder, provenance)
    export(images, folder)
    print(f"Wrote {len(images.images):,} images. Use them with --stimuli {folder / MANIFEST}")
    return 0


def _write_ladders(source: RenderedSource, classes: list[str], turn: float, folder: Path) -> int:
    shapes = source.shape_digests(classes)
    made = {"settings": source.recorded_settings, "turn": turn, "shapes": shapes}
    if (folder / MANIFEST).exists() or read_checked(folder / LADDER_SETTINGS) != made:
        require_unused(folder)
    ladders = load_ladders(source, classes, turn, Bars(sys.stderr))
    write_checked(folder / LADDER_SETTINGS, made)
    export_ladders(ladders, folder)
    print(f"Wrote {len(ladders.images):,} images, which {folder / MANIFEST} lists.")
    if faults := faults_of(ladders.images):
        print("These fail the audit, and no model is tested on them:", *faults, sep="\n  ")
    return 0
