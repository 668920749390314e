"""Models of the timm library. The embedding is what the classifier would be given."""

import re
from typing import Any

lazy import timm

from attr_eval.errors import ModelError, unknown
from attr_eval.models.addresses import (
    BEFORE_CHECKPOINT,
    WEIGHTS_SUFFIXES,
    exists,
    hub_folder_or_checkpoint,
)
from attr_eval.models.files import USUAL_WEIGHTS, Files, read_json, weights_of
from attr_eval.models.kind import Kind
from attr_eval.models.places import Hub
from attr_eval.models.spec import ModelSpec
lazy from attr_eval.models.checkpoint import Tensors, load_strictly, read_network, uninitialized
lazy from attr_eval.models.layers import image_tower
lazy from attr_eval.models.network import Network

# timm takes these, in this order, before the plain weights that lie beside them.
AVERAGED_WEIGHTS = ("state_dict_ema", "model_ema")
# Entries by which a config.json could make timm read other weights.
LOADING_ARGUMENTS = {"pretrained", "checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay"}


class Timm(Kind):
    sweep_usage = "ARCH@GLOB"
    before_path = BEFORE_CHECKPOINT
    libraries = (*Kind.libraries, "timm")

    def parse(self, spec: ModelSpec, where: str) -> ModelSpec:
        tagged = re.fullmatch(r"\w+(\.[\w-]+)", where, re.ASCII)
        if tagged and tagged[1] not in WEIGHTS_SUFFIXES and not exists(where):
            where = f"timm/{where}"
        return hub_folder_or_checkpoint(spec, where, example="resnet18.a1_in1k")

    def files(self, spec: ModelSpec, hub: Hub) -> Files:
        places = hub.places(spec)
        config = [] if spec.architecture else [places[0].first("config.json")]
        return Files(weights=weights_of(spec, places, *USUAL_WEIGHTS), config=config)

    def build(self, spec: ModelSpec, files: Files) -> Network:
        tensors = read_network(files.weights, AVERAGED_WEIGHTS)
        config = read_json(files.config[0]) if files.config else {}
        name = spec.architecture or config["architecture"]
        if not timm.is_model(name):
            raise ModelError(unknown("timm architecture", name, timm.list_models()))
        if files.config:
            recipe = config.get("pretrained_cfg") or _as_recipe(config)
        else:
            recipe = (timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()).to_dict()
        stated = config.get("model_args") or {}
        arguments = {key: value for key, value in stated.items() if key not in LOADING_ARGUMENTS}
        if (classes := _classes(recipe, tensors)) is not None:
            arguments["num_classes"] = classes
        with uninitialized():
            model = timm.create_model(name, pretrained_cfg=recipe, **arguments)
        load_strictly(model, tensors, spec.source, name)
        model.reset_classifier(0)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        return Network(images=lambda: image_tower(transform, model))


KIND = Timm()


def _as_recipe(config: dict[str, Any]) -> dict[str, Any]:
    """Older files keep the preprocessing beside the architecture's name."""
    fields = timm.models.PretrainedCfg.__dataclass_fields__
    return {key: value for key, value in config.items() if key in fields}


def _classes(recipe: dict[str, Any], tensors: Tensors) -> int | None:
    """Fine-tuning changes the number of classes, or drops the classifier."""
    classifier = recipe.get("classifier")
    if not classifier:
        return None
    first = classifier if isinstance(classifier, str) else classifier[0]
    return len(tensors.get(f"{first}.weight", ()))
