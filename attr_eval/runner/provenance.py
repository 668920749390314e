"""Describe a run's inputs, so that another run can say what differs."""

import platform
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version

from attr_eval import __version__
from attr_eval.anonymity import without_folders
from attr_eval.core.run import (
    ClassRecord,
    ImagesRecord,
    ModelRecord,
    Run,
    Sample,
)
from attr_eval.embeddings.embedder import Embedder
from attr_eval.measuring.harness import Harness
from attr_eval.options import RunOptions, flags
from attr_eval.stimuli.table import ImageSet, LabelledImage
from attr_eval.storage.digests import digest_of

LIBRARIES = (
    "numba", "numpy", "open_clip_torch", "openvino", "pillow", "timm", "torch", "torchvision",
    "transformers",
)  # fmt: skip
MAX_SAMPLES = 72
# Where a run was written and which machine helped are not part of what it measured.
NOT_REPEATED = {"out", "scheduler"}


def repeating(options: RunOptions, *selection: str) -> str:
    """The command that makes the same run."""
    words = ["attr-eval", "run", *selection]
    for flag in flags(RunOptions):
        value = getattr(options, flag.field)
        if flag.field in {"stimuli", "photos"} and value.startswith(("paper:", "konkle:")):
            value = value.partition(":")[0]  # Anyone can download these, and needs no local folder.
        if flag.field == "answers":  # A file is often named after its participant.
            value = tuple(dict.fromkeys(f"{it.partition('=')[0]}=FILE" for it in value))
        if value == flag.default or flag.field in NOT_REPEATED:
            continue
        if isinstance(value, bool):
            words.append(f"--{flag.name}")
            continue
        for text in value if isinstance(value, tuple) else [value]:
            words += [f"--{flag.name}", text if flag.field == "prompts" else without_folders(text)]
    return shlex.join(words)


def empty_run(harness: Harness, command: str) -> Run:
    options = harness.options
    libraries = {"attr_eval": __version__, "python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            libraries[name] = version(name)
    return Run(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        commands=[command],
        settings={
            "stimuli": without_folders(options.stimuli),
            "photos": without_folders(options.photos),
            "classes": options.classes,
            "accelerator": options.accelerator,
            "precision": options.precision,
        },
        libraries=libraries,
        protocol=harness.wording.record(),
    )


def describe_model(embedder: Embedder) -> ModelRecord:
    model, runtime = embedder.model, embedder.runtime()
    return ModelRecord(
        source=model.spec.source,
        custom_weights=model.spec.custom_weights,
        fingerprint=model.fingerprint,
        runtime=runtime.name if runtime else None,
        runtime_reason=runtime.reason if runtime else "",
        notes=list(model.notes),
    )


def describe_images(images: ImageSet) -> ImagesRecord:
    columns = ("class", *images.attributes, "variant")

    def labels_of(image: LabelledImage) -> list[str]:
        return [image.label(column) for column in columns]

    classes, samples = {}, []
    for number, (name, members) in enumerate(images.by_class().items()):
        members.sort(key=lambda image: (labels_of(image), image.name, image.digest))
        classes[name] = ClassRecord(
            count=len(members),
            labels=digest_of([labels_of(image) for image in members]),
            content=digest_of([image.digest for image in members]),
            shape=images.shapes.get(name, ""),
        )
        each = min(MAX_SAMPLES // len(images.classes), len(members), 6) or 1
        # A stride that shares no factor with the design's, so that samples differ in every label.
        picks = {(number * each + turn) * 43 % len(members) for turn in range(each)}
        samples += [members[at] for at in sorted(picks)]
    return ImagesRecord(
        origin=images.origin,
        settings=dict(images.settings),
        attributes=list(images.attributes),
        classes=classes,
        row_counts=dict(images.row_counts),
        standard=images.standard,
        untested=list(images.untested),
        padded=sum(image.padded for image in images.images),
        samples=[
            Sample(
                image=image.digest, labels={c: image.label(c) for c in columns if image.label(c)}
            )
            for image in samples[:MAX_SAMPLES]
        ],
    )
