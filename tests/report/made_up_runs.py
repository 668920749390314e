"""Runs with invented numbers, for testing how reports show them."""

import io
import random
import statistics
from dataclasses import replace

from PIL import Image
from scipy.special import stdtrit

from attr_eval.core.case import Task
from attr_eval.core.comparison import Change, Comparison, Thresholds
from attr_eval.core.measurement import ErrorExample, Measurement, Quantity, Shown, ValueResult
from attr_eval.core.rows import OUTCOMES, AuditResult, CaseResult, ClaimResult
from attr_eval.core.run import (
    ClassRecord,
    ExperimentRecord,
    ImagesRecord,
    ModelRecord,
    ProtocolRecord,
    Run,
    Sample,
    VocabularyRecord,
    Word,
)
from attr_eval.experiments.paper.ranges import expectation, published
from attr_eval.runner.thumbnails import SIDE
from attr_eval.stimuli.design import COLORS, QUICK_CLASSES, SIZES, TEXTURES
from attr_eval.storage.digests import digest_of

VALUES = {"color": COLORS, "size": SIZES, "texture": TEXTURES, "material": ("wood", "steel")}
CLIP_COLOR = Task("clip", "color", "prototype")


def paper_tasks(*models):
    """Every task of the paper's models, or of some, under both protocols."""
    released = [task for task in published() if not models or task.model in models]
    return released + [replace(t, protocol="described") for t in released if not t.adjective]


def measurement(case, classes=QUICK_CLASSES, around=60.0, **changes):
    draw = random.Random(case.id)
    per_class = {name: min(max(round(draw.gauss(around, 4), 1), 0), 100) for name in classes}
    scores = list(per_class.values())
    accuracy, count = statistics.fmean(scores), len(scores)
    values = VALUES.get(case.attribute, classes[:23])
    confusion = {target: {target: round(accuracy)} for target in values}
    for target, row in confusion.items():
        for choice in draw.choices(values, k=100 - row[target]):
            row[choice] = row.get(choice, 0) + 1
    per_value = {
        value: ValueResult(
            trials=100,
            accuracy=confusion[value][value],
            margin=3.0 if count > 1 else None,
            predicted=sum(row.get(value, 0) for row in confusion.values()) / len(values),
            predicted_margin=1.0 if count > 1 else None,
        )
        for value in values
    }
    shown = [
        Shown(caption=f"{value} {classes[0]}", images=[digest_of([case.id, value])])
        for value in [values[0], *values[:4]]
    ]
    similarities = [0.8 + place / 100 for place in range(len(shown) - 1)]
    lost = ErrorExample(probe=shown[0], candidates=shown[1:], similarities=similarities)
    error = statistics.stdev(scores) / count**0.5 if count > 1 else None
    fields = {
        "value": accuracy,
        "margin": None if error is None else float(stdtrit(count - 1, 0.975)) * error,
        "chance": 37.5 if case.attribute == "texture" else 25.0,
        "trials": 100 * len(values),
        "per_class": per_class,
        "per_value": per_value,
        "confusion": confusion,
        "lost_trials": [lost] * 3 if case.seed == 0 else [],
    }
    return Measurement(**fields | changes)


def measured(task, seeds=(0, 1, 2), origin="builtin", verdict=None, reason="", **options):
    expected = expectation(task, "konkle" if task.images == "photos" else origin)
    if origin == "own":
        expected = None
    options.setdefault("around", (expected and expected.paper) or 40.0)
    results = []
    for seed in seeds:
        found = measurement(task.at(seed), **options)
        inside = expected and expected.low <= found.value <= expected.high
        judged = verdict or ("agrees" if inside else "deviates" if expected else "no range")
        results.append(
            CaseResult(
                case=task.at(seed),
                outcome=OUTCOMES[judged],
                verdict=judged,
                reason=reason,
                measurement=found,
                expected=expected,
            )
        )
    return results


def unmeasured(task, verdict="not measured", reason="", seeds=(0, 1, 2)):
    return [
        CaseResult(
            case=task.at(seed),
            outcome=OUTCOMES[verdict],
            verdict=verdict,
            reason=reason,
            expected=expectation(task, "builtin"),
        )
        for seed in seeds
    ]


def run_of(cases, origin="builtin", custom=(), **changes):
    found = [result for result in cases if result.measurement]
    classes = sorted({name for result in found for name in result.measurement.per_class})
    images = ImagesRecord(
        origin=origin,
        settings={"size_rule": "extent"},
        attributes=["color", "size", "texture"],
        classes={
            name: ClassRecord(count=108, labels="1" * 32, content="2" * 32) for name in classes
        },
        samples=[
            Sample(image=digest_of(name), labels={"class": name, "color": "red"})
            for name in classes[:67]
        ],
    )
    models = {
        model: ModelRecord(
            source=f"made-up/{model}",
            custom_weights=model in custom,
            fingerprint={"weights": digest_of(model)},
        )
        for model in dict.fromkeys(result.case.model for result in found)
    }
    fields = {
        "created": "2027-01-04T12:00:00+00:00",
        "commands": ["pytest evals --classes quick"],
        "libraries": {"numpy": "2.4.0"},
        "protocol": ProtocolRecord(version=1, prompt="{value} {class}"),
        "models": models,
        "images": {"synthetic": images},
        "cases": cases,
    }
    return Run(**fields | changes)


def claim(number, verdict, *models, reason=""):
    return ClaimResult(
        id="-".join([f"claim{number}", *models]),
        number=number,
        statement=f"Statement number {number} holds.",
        models=list(models),
        outcome=OUTCOMES[verdict],
        verdict=verdict,
        reason=reason,
        evidence=[] if verdict == "not measured" else ["they lie 2.5 points apart"],
    )


def change(task, status, difference, **changes):
    fields = {"baseline_model": task.model, "classes": 6, "old": 70.0, "new": 70 + difference}
    fields |= {"difference": difference, "margin": 2.0, "p_value": 0.0004, "could_miss": 3.5}
    return Change(task=task, status=status, **fields | changes)


def comparison_of(*changes, causes=("The weights of clip differ.",), notes=()):
    return Comparison(
        baseline="main (2027-01-01)",
        thresholds=Thresholds(),
        baseline_tasks=40,
        causes=list(causes),
        notes=list(notes),
        changes=list(changes),
    )


VOCABULARY = VocabularyRecord(
    source="SAYCam",
    size=2350,
    words=[
        Word(word="blue", kind="color", rank=120),
        Word(word="red", kind="color", rank=95),
        Word(word="smooth", kind="texture", rank=2200),
        Word(word="bumpy", kind="texture", rank=None),
    ],
)


def mixed_run(classes=QUICK_CLASSES):
    """Two models measured and one added, four missing, and some of every kind of trouble."""
    odd = {
        Task("clip", "size", "prototype"): {"around": 80.0, "reason": "It is above the range."},
        Task("siglip", "size", "prototype"): {"around": 20.0, "verdict": "inconclusive"},
    }
    cases = []
    for task in paper_tasks("clip", "siglip"):
        cases += measured(task, classes=classes, **odd.get(task, {}))
    for task in paper_tasks("cvcl", "dino_infant", "dino_imagenet", "resnext"):
        cases += unmeasured(task, reason=f"No weights: pass --weights {task.model}=PATH.")
    cases += measured(Task("mine", "color", "prototype"), classes=classes, seeds=[0])
    cases += measured(Task("mine", "material", "prototype"), classes=classes)
    cases += unmeasured(Task("mine", "size", "prototype"), "invalid", "All embeddings are alike.")
    return run_of(
        cases,
        custom=["siglip"],
        claims=[
            claim(2, "not measured", "cvcl"),
            claim(4, "agrees", "clip", "siglip"),
            claim(4, "not measured", "cvcl", "clip"),
            claim(7, "deviates", "clip", reason="51.0 is not under 50."),
        ],
        audit=[
            AuditResult(id="audit-colors", title="Colors match their labels", outcome="passed"),
            AuditResult(
                id="audit-duplicates",
                title="No image appears twice",
                outcome="failed",
                fault_count=7,
                faults=["a.png and b.png are the same"],
            ),
        ],
        vocabulary=VOCABULARY,
    )


REACH = Quantity(name="reach", unit="ratio", better="lower", logarithmic=True)
KAPPA = Quantity(name="kappa", unit="")


def own_experiment(*models):
    """The cases of a user's experiment, with a metric, a part and pictures of its own."""
    part = Measurement(metric=KAPPA, value=-0.1234, margin=0.2, trials=9, per_class={"a": 0})
    fields = {"metric": REACH, "value": 1.1149, "margin": None, "bounds": (1.05, None)}
    fields |= {"chance": None, "per_value": {}, "confusion": {}, "lost_trials": []}
    fields |= {"parts": {"consistency": part}}
    fields["pictures"] = [Shown(caption="just noticeable", images=[digest_of("step")])]
    tasks = [Task(model, "size", "match", "", experiment="reaching") for model in models]
    return [row for task in tasks for row in measured(task, [0], **fields)]


OWN = {"reaching": ExperimentRecord(title="How far?", description="It asks how far.")}


def put_thumbnails(run, folder):
    digests = {sample.image for images in run.images.values() for sample in images.samples}
    for result in run.cases:
        for trial in result.measurement.lost_trials if result.measurement else []:
            digests.update(*(shown.images for shown in [trial.probe, *trial.candidates]))
        for shown in result.measurement.pictures if result.measurement else []:
            digests.update(shown.images)
    # Noise, so that each weighs at least what a photo's thumbnail does.
    noise = Image.frombytes("RGB", (24, 24), random.Random(0).randbytes(24 * 24 * 3))
    content = io.BytesIO()
    noise.resize((SIDE, SIDE)).save(content, "JPEG", quality=80)
    (folder / "thumbnails").mkdir(parents=True)
    for digest in digests:
        (folder / "thumbnails" / f"{digest}.jpg").write_bytes(content.getvalue())
