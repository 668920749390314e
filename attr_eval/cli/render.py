"""Export the rendered images."""

import sys
from argparse import Namespace
from pathlib import Path

from attr_eval.progress import Bars
from attr_eval.stimuli.export import MANIFEST, Provenance, export, read_provenance, write_provenance
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import RenderSettings, read_settings
from attr_eval.stimuli.sources import choose_classes
from attr_eval.storage.files import require_unused


def main(arguments: Namespace) -> int:
    settings = read_settings(Path(arguments.settings)) if arguments.settings else RenderSettings()
    source, folder = RenderedSource(settings), Path(arguments.out)
    source.check_shapes()
    classes = choose_classes(arguments.classes or "", source.classes)
    made = {"settings": source.recorded_settings, "shapes": source.shape_digests(classes)}
    provenance = Provenance.model_validate({"origin": source.origin, **made})
    if (folder / MANIFEST).exists() or read_provenance(folder) != provenance:
        require_unused(folder)  # All but the same export, cut short.
    images = source.load(classes, Bars(sys.stderr))
    write_provenance(folder, provenance)
    export(images, folder)
    print(f"Wrote {len(images.images):,} images. Use them with --stimuli {folder / MANIFEST}")
    return 0
