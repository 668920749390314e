"""Which images the class tests use."""

from attr_eval.core.labels import Labels
from attr_eval.errors import NotMeasurable
from attr_eval.measuring.stimuli import Stimuli
from attr_eval.stimuli.design import CLASS_TEST_CLASSES, MIN_CLASSES, TEXTURES


def class_test_labels(stimuli: Stimuli, kind: str) -> Labels:
    return stimuli.subset((kind, "class"), lambda: _select(stimuli, kind))


def _select(stimuli: Stimuli, kind: str) -> Labels:
    images = stimuli.images(kind)
    if images.origin != "own":
        images = images.of_classes(CLASS_TEST_CLASSES)
    if kind != "photos" and set(images.column("texture")) == set(TEXTURES):
        smooth = images.where(lambda image: image.label("texture") == "smooth")
        if images.origin != "own" or smooth.classes == images.classes:
            images = smooth
    labels = Labels(images, across_classes=True)
    if (count := len(labels.values["class"])) < MIN_CLASSES:
        among = "" if images.origin == "own" else " of the paper's 23"
        raise NotMeasurable(
            f"A class test needs {MIN_CLASSES} classes{among}, and the "
            f"{'photos' if kind == 'photos' else 'images'} have {count}. Select more with "
            "--classes."
        )
    return labels
