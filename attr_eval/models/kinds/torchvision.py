"""The paper's supervised ResNeXt. Its embedding is the class logits, as the authors used."""

from attr_eval.models.files import Files
from attr_eval.models.kind import Kind
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.backbones import loaded_tower
lazy from attr_eval.models.checkpoint import read_network
lazy from attr_eval.models.network import Network

IMAGENET_CLASSES = 1000


class Classifier(Kind):
    def build(self, spec: ModelSpec, files: Files) -> Network:
        tensors = read_network(files.weights)
        return Network(images=lambda: loaded_tower(spec, tensors, IMAGENET_CLASSES))


KIND = Classifier()
