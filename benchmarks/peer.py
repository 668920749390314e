"""The yardstick: CLIP_benchmark's own loop, with its default batch size and loader workers.

As a script, it runs color, size and class as three zero-shot tasks on a manifest's quick classes.
"""

import csv
import sys
from pathlib import Path

import torch
from clip_benchmark.metrics import zeroshot_classification as zero_shot
from clip_benchmark.models import load_clip
from PIL import Image

from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.models.model import locate
from attr_eval.stimuli.design import QUICK_CLASSES

BATCH_SIZE, LOADER_WORKERS = 64, 4
DINOV2 = "facebook/dinov2-small"


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, transform, targets=None):
        self.paths, self.transform, self.targets = paths, transform, targets or [0] * len(paths)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB")), self.targets[index]


class Tower:
    """CLIP_benchmark loads only open_clip's models, but its loop takes any with this method."""

    def __init__(self, encode_image):
        self.encode_image = encode_image


def clip():
    [weights] = locate(BUILTIN_MODELS["clip"]).files.weights
    model, transform, tokenizer = load_clip(
        "open_clip", "RN50-quickgelu", str(weights), None, "cpu"
    )
    return model.eval(), transform, tokenizer


def siglip():
    from transformers import AutoImageProcessor, AutoModel

    folder = locate(BUILTIN_MODELS["siglip"]).files.weights[0].parent
    model, processor = AutoModel.from_pretrained(folder), AutoImageProcessor.from_pretrained(folder)
    tower = Tower(lambda batch: model.vision_model(pixel_values=batch).pooler_output)
    return tower, lambda image: processor(image, return_tensors="pt").pixel_values[0], model


def dinov2():
    from transformers import AutoImageProcessor, AutoModel

    model, processor = AutoModel.from_pretrained(DINOV2), AutoImageProcessor.from_pretrained(DINOV2)
    tower = Tower(lambda batch: model(pixel_values=batch).pooler_output)
    return tower, lambda image: processor(image, return_tensors="pt").pixel_values[0], model


def hooked_layers(name, paths):
    """The usual way to read layers: forward hooks in a plain loop. Gives that loop, warmed up."""
    model, transform, whole = {"clip": clip, "siglip": siglip}[name]()
    if name == "clip":
        parts, space = [getattr(model.visual, f"layer{n}") for n in range(1, 5)], (2, 3)
    else:
        parts, space = whole.vision_model.encoder.layers, 1
    means = []
    for part in parts:
        part.register_forward_hook(lambda part, inputs, output: means.append(output.mean(space)))

    @torch.no_grad()
    def loop(paths=paths):
        for batch, _ in loader(Files(paths, transform), workers=0):
            model.encode_image(batch)

    loop(paths[:2])
    return loop


def loader(files, workers=LOADER_WORKERS):
    # Forked, or each worker would import torch again, which is no part of the peer's loop.
    start = "fork" if workers else None
    return torch.utils.data.DataLoader(
        files, batch_size=BATCH_SIZE, num_workers=workers, multiprocessing_context=start
    )


def embed(model, files, width, autocast):
    zero_shot.run_classification(model, torch.ones(width, 2), loader(files), "cpu", amp=autocast)


def three_tasks(manifest):
    model, transform, tokenizer = clip()
    with manifest.open() as file:
        rows = [row for row in csv.DictReader(file) if row["class"] in QUICK_CLASSES]
    for column in ("color", "size", "class"):
        chosen = [row for row in rows if column != "class" or row["texture"] == "smooth"]
        names = sorted({row[column] for row in chosen})
        paths = [manifest.parent / row["path"] for row in chosen]
        files = Files(paths, transform, [names.index(row[column]) for row in chosen])
        templates = ["{c}"] if column == "class" else [f"{{c}} {name}" for name in QUICK_CLASSES]
        classifier = zero_shot.zero_shot_classifier(
            model, tokenizer, names, templates, "cpu", False
        )
        logits, targets = zero_shot.run_classification(
            model, classifier, loader(files), "cpu", False
        )
        print(column, (logits.argmax(dim=1) == targets).float().mean())


if __name__ == "__main__":
    three_tasks(Path(sys.argv[1]))
