"""The output folder, which several processes may fill at once and any of them may leave."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from PIL import Image

from attr_eval.errors import OptionError, StimulusError
from attr_eval.stimuli import export
from attr_eval.stimuli.pixels import read_image
from attr_eval.stimuli.table import LabelledImage
from attr_eval.storage.files import (
    PARTIAL_SUFFIX,
    atomically,
    require_unused,
    write_atomically,
    writing,
)

BASES = "gray_bases"  # No class's folder has an underscore.
CLASS_LABELS = "labels.json"
LOCK = ".attr_eval.lock"  # In the folder, since the processes may be on several machines.


class OutputFolder:
    def __init__(self, path: Path, provenance: export.Provenance) -> None:
        """Refuses a folder with other contents, but writes nothing before there is an image."""
        self.path = path
        self._provenance = provenance
        self._saved: set[str] = set()
        self._check()

    def read(self, name: str) -> Image.Image | None:
        """The image, unless it is missing or damaged and so has to be made."""
        try:
            return read_image(self.path / name)
        except StimulusError:
            return None

    def save(self, name: str, image: Image.Image) -> Image.Image:
        if not self._saved:
            with self._locked():
                self._check()
                export.write_provenance(self.path, self._provenance)
        self._saved.add(name)
        with atomically(self.path / name) as partial:
            image.save(partial, "PNG")
        return image

    def add_class(self, images: Sequence[LabelledImage]) -> None:
        """Enter a finished class in the manifest, beside those that any process has finished."""
        export.write_contact_sheet(self.path, images)
        path = self.path / BASES / images[0].path.parent.name / CLASS_LABELS
        with self._locked():
            earlier = _read_rows(path) if path.exists() else {}
            own = {}
            for image in images:
                # An image that was replaced since it was made must not pass for the recipe's.
                kept = image.name not in self._saved and earlier.get(image.name, {}).get("checksum")
                own[image.name] = {**image.labels, "checksum": kept or export.checksum(image)}
            write_atomically(path, json.dumps(own))
            rows: dict[str, dict[str, str]] = {}
            for finished in self.path.glob(f"{BASES}/*/{CLASS_LABELS}"):
                rows |= _read_rows(finished)
            export.write_manifest(self.path, rows, (r.get("checksum", "") for r in rows.values()))

    def _check(self) -> None:
        # Listed first: whoever starts to fill the folder writes the provenance before all else.
        entries = [path.name for path in self.path.iterdir()] if self.path.is_dir() else []
        found = export.read_provenance(self.path)
        if found is None or found.origin != "generated":
            ours = all(name == LOCK or name.endswith(PARTIAL_SUFFIX) for name in entries)
            if not ours or self.path.is_file():
                require_unused(self.path)
        elif found != self._provenance:
            before, now = found.settings, self._provenance.settings
            changed = sorted(key for key in {*before, *now} if before.get(key) != now.get(key))
            raise OptionError(
                f"{self.path} was generated with other settings ({', '.join(changed)}). Restore "
                f"those in its {export.PROVENANCE}, or give --out a new folder."
            )

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with writing(self.path / LOCK), FileLock(self.path / LOCK):
            yield


def _read_rows(path: Path) -> dict[str, dict[str, str]]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise StimulusError(f"{path} is damaged. Delete it, and run again.") from error
