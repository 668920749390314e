"""A caller's own torch.nn.Module, with a transform."""

import copy

import numpy as np
import pytest
import torch
from embedding import distance, image_rows, layer_rows, pictures
from torch import nn
from torchvision import transforms

from attr_eval.errors import ModelError, OptionError
from attr_eval.models.catalog import spec_of_object
from attr_eval.models.encoder import OUTPUT
from attr_eval.models.model import locate

IMAGES = pictures(3)
TRANSFORM = transforms.Compose([transforms.Resize((16, 16)), transforms.ToTensor()])
PIXELS = torch.stack([TRANSFORM(image) for image in IMAGES])


def network():
    torch.manual_seed(0)
    stages = [
        nn.Sequential(nn.Conv2d(before, after, 3), nn.BatchNorm2d(after), nn.Dropout())
        for before, after in [(3, 4), (4, 6)]
    ]
    return nn.Sequential(nn.Sequential(*stages), nn.AdaptiveAvgPool2d(1))


def model_of(module, **options):
    return locate(spec_of_object(module, "mine", TRANSFORM, **options))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_it_runs_in_evaluation_mode_and_is_left_as_found(dtype):
    module = network().to(dtype)
    module[0][0][1].eval().requires_grad_(False)  # A frozen batch norm in a network that trains.
    before, random_state = copy.deepcopy(module), torch.get_rng_state()
    model = model_of(module)
    rows = image_rows(model, IMAGES)
    layer_rows(model, IMAGES)
    assert [part.training for part in module.modules()] == [p.training for p in before.modules()]
    assert [(p.requires_grad, p.grad) for p in module.parameters()] == [
        (p.requires_grad, None) for p in before.parameters()
    ]
    assert not any(part._forward_hooks for part in module.modules())
    assert torch.equal(torch.get_rng_state(), random_state)
    torch.testing.assert_close(module.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert distance(rows, before.eval()(PIXELS.to(dtype)).flatten(1)) < 1e-6
    assert model.key is None


def test_it_goes_back_to_training_after_a_failure():
    module = nn.Sequential(nn.Linear(5, 5))
    with pytest.raises(ModelError, match="cannot be multiplied"):
        image_rows(model_of(module), IMAGES)
    assert all(part.training for part in module.modules())


def test_its_layers_are_its_stages_or_those_that_are_named():
    module = network().eval()
    rows = layer_rows(model_of(module), IMAGES)
    assert list(rows) == ["stage1", "stage2", OUTPUT]
    assert distance(rows["stage1"], module[0][0](PIXELS).mean(dim=(2, 3))) < 1e-6
    rows = layer_rows(model_of(module, layers=["0.1", "0.0.0"]), IMAGES)
    assert list(rows) == ["0.0.0", "0.1", OUTPUT]
    assert distance(rows["0.0.0"], module[0][0][0](PIXELS).mean(dim=(2, 3))) < 1e-6
    assert np.array_equal(rows[OUTPUT], image_rows(model_of(module), IMAGES))


def test_a_mistake_says_what_to_give():
    with pytest.raises(OptionError, match="needs transform="):
        spec_of_object(network(), "mine")
    with pytest.raises(OptionError, match=r"for a torch\.nn\.Module"):
        spec_of_object(object(), "mine", TRANSFORM)
    with pytest.raises(OptionError, match="Unknown submodule 'head'"):
        model_of(network(), layers=["head"])
    with pytest.raises(ModelError, match=r"of shape \[3, 6, 12, 12\]"):
        image_rows(model_of(network()[0]), IMAGES)
    twice = nn.ReLU()
    with pytest.raises(ModelError, match="cannot be a layer"):
        layer_rows(model_of(nn.Sequential(twice, nn.Flatten(), twice), layers=["0"]), IMAGES)
