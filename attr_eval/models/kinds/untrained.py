"""A baseline: CVCL's image encoder before any training, with seeded random weights."""

lazy import torch
lazy import torchvision

from attr_eval.models.files import Files
from attr_eval.models.kind import Kind
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.backbones import preprocessing
lazy from attr_eval.models.layers import image_tower
lazy from attr_eval.models.network import Network

SEED = 0
WIDTH = 512


class Untrained(Kind):
    def files(self, spec: ModelSpec, hub: Hub) -> Files:
        return Files(weights=[], settings=[f"seed {SEED}", f"width {WIDTH}"])

    def build(self, spec: ModelSpec, files: Files) -> Network:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(SEED)
            model = torchvision.models.get_model(spec.architecture, num_classes=WIDTH)
        return Network(images=lambda: image_tower(preprocessing(spec), model))


KIND = Untrained()
