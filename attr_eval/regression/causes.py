"""Say from the fingerprints what differs between two runs."""

from collections.abc import Iterator, Mapping

from pydantic import JsonValue

from attr_eval.core.run import ImagesRecord, ModelRecord, Run
from attr_eval.errors import first_few

MAX_NAMES = 8
MODEL_PARTS = {
    "weights": "weights differ",
    "architecture": "architecture differs",
    "preprocessing": "preprocessing differs",
    "tokenizer": "tokenizer differs",
    "precision": "precision differs",
    "libraries": "library versions differ",
}


def model_causes(name: str, old: ModelRecord, new: ModelRecord) -> Iterator[str]:
    for part, words in MODEL_PARTS.items():
        before, after = old.fingerprint.get(part), new.fingerprint.get(part)
        if before != after:
            detail = f" ({before} → {after})" if part in {"precision", "libraries"} else ""
            if part == "weights" and old.source != new.source:
                detail = f" ({old.source} → {new.source})"
            yield f"{name}: the {words}{detail}."


def image_causes(kind: str, old: ImagesRecord, new: ImagesRecord) -> Iterator[str]:
    what = "Photos" if kind == "photos" else "Images"
    rendered = {old.origin, new.origin} <= {"builtin", "rendered"}
    if old.origin != new.origin and not rendered:
        yield f"{what}: they come from another source ({old.origin} → {new.origin})."
        return
    if old.classes.keys() != new.classes.keys():
        shared = len(old.classes.keys() & new.classes.keys())
        yield (
            f"{what}: the classes differ ({len(old.classes)} → {len(new.classes)}), so only the "
            f"{shared} shared ones can be compared. Class tests also face other distractors."
        )
    pairs = [(it, new.classes[name]) for name, it in old.classes.items() if name in new.classes]
    settings = list(_differences(_flat(old.settings), _flat(new.settings)))
    if settings and any(before.content != after.content for before, after in pairs):
        yield f"{what}: these settings differ: {first_few(settings, 16)}."
    if rendered and (was := old.settings.get("variants")) != new.settings.get("variants"):
        yield (
            f"{what}: the images changed, since a class's two variants are made in another way. To "
            f'get the old ones back, give --stimuli a .toml file with the line variants = "{was}".'
        )
        return
    if old.attributes != new.attributes:
        then, now = (first_few(each.attributes, MAX_NAMES) for each in (old, new))
        yield f"{what}: the attributes differ ({then} → {now})."

    reshaped, relabelled, repainted = [], [], []
    for name in sorted(old.classes.keys() & new.classes.keys()):
        before, after = old.classes[name], new.classes[name]
        if before.shape != after.shape and before.content != after.content:
            reshaped.append(name)
        elif before.labels != after.labels:
            relabelled.append(name)
        elif before.content != after.content and not settings:
            repainted.append(name)
    if reshaped:
        yield f"{what}: the shapes differ for {first_few(reshaped, MAX_NAMES)}."
    if relabelled:
        classes = first_few(relabelled, MAX_NAMES)
        yield f"{what}: the labels or the number of images differ for {classes}."
    if repainted and rendered:
        yield (
            f"{what}: settings and shapes are the same, and only the bytes differ, as they do "
            f"between processors or library versions, for {first_few(repainted, MAX_NAMES)}."
        )
    elif repainted:
        yield f"{what}: the files differ for {first_few(repainted, MAX_NAMES)}."


def protocol_causes(old: Run, new: Run) -> Iterator[str]:
    if changed := list(_differences(*(_flat(run.protocol.model_dump()) for run in (old, new)))):
        yield f"The protocol differs: {first_few(changed, MAX_NAMES)}."


def input_causes(old: Run, new: Run) -> Iterator[str]:
    """What keeps two runs from having had the same trials."""
    yield from protocol_causes(old, new)
    for kind in sorted(old.images.keys() & new.images.keys()):
        yield from image_causes(kind, old.images[kind], new.images[kind])


def library_causes(old: Run, new: Run) -> Iterator[str]:
    if changed := list(_differences(old.libraries, new.libraries)):
        yield f"Library versions differ: {first_few(changed, 16)}."


def _flat(settings: Mapping[str, JsonValue], prefix: str = "") -> dict[str, JsonValue]:
    flat: dict[str, JsonValue] = {}
    for key, value in settings.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _differences(old: Mapping[str, JsonValue], new: Mapping[str, JsonValue]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            yield f"{key} ({old.get(key, 'none')} → {new.get(key, 'none')})"
