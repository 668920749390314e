"""Self-supervised backbones as DINO, Mugs and MAE save them: bare, or in a training checkpoint."""

import re
from dataclasses import replace

from attr_eval.models.files import Files
from attr_eval.models.kind import Kind
from attr_eval.models.spec import ModelSpec, Resize
lazy from attr_eval.models.backbones import loaded_tower
lazy from attr_eval.models.checkpoint import read_network
lazy from attr_eval.models.network import Network

RESIZE = Resize(shorter_side=256, interpolation="bicubic")
WRAPPER = re.compile(r"^(backbone|encoder)\.")
DINO_HEADS = ("head.",)
MUGS_HEADS = ("instance_head.", "local_group_head.", "group_head.", "relation_blocks.")
MAE_DECODER = ("decoder_", "mask_token")
TRAINING_ONLY = (*DINO_HEADS, *MUGS_HEADS, *MAE_DECODER)


class Dino(Kind):
    sweep_usage = "GLOB"
    libraries = (*Kind.libraries, "timm")

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        return replace(super().parse(spec, where), resize=RESIZE)

    def build(self, spec: ModelSpec, files: Files) -> Network:
        tensors = read_network(files.weights, keys=["teacher"])
        unwrapped = {WRAPPER.sub("", name): tensor for name, tensor in tensors.items()}
        backbone = {k: v for k, v in unwrapped.items() if not k.startswith(TRAINING_ONLY)}
        return Network(images=lambda: loaded_tower(spec, backbone, outputs=0))


KIND = Dino()
