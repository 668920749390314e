"""The fast path against each library's own PyTorch output, on weights from the hub."""

import json
from pathlib import Path

import numpy as np
import open_clip
import pytest
import timm
import torch
import transformers
from embedding import PROMPTS, added, distance, pictures, text_rows, with_weights

from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.models.encoder import Runtime
from attr_eval.models.model import locate

pytestmark = [pytest.mark.weights, pytest.mark.usefixtures("empty_cache")]

# The graph is checked on the first few, so the last few are compared.
IMAGES = pictures(6, size=(300, 240))
LAST = IMAGES[-4:]


def assert_fast_path_matches(model, expected, cache):
    encoder = model.load("cpu")
    encoder.expect(648)  # The quick classes.
    assert distance(np.concatenate(list(encoder.embed_images(IMAGES)))[-4:], expected) < 1e-4
    assert encoder.runtime == Runtime(name="openvino")
    assert list(cache.glob("*/graphs/*/graph.xml"))


def test_clip_matches_its_library(empty_cache):
    model = locate(BUILTIN_MODELS["clip"])
    path = model.files.weights[0]
    reference, _, transform = open_clip.create_model_and_transforms("RN50-quickgelu", str(path))
    expected = reference.eval().encode_image(torch.stack([transform(image) for image in LAST]))
    assert_fast_path_matches(model, expected, empty_cache)
    expected = reference.encode_text(open_clip.tokenize(PROMPTS))
    assert distance(text_rows(model, PROMPTS), expected) < 1e-4
    assert with_weights("clip", path).key == model.key


def test_siglip_matches_its_library(empty_cache):
    model = locate(BUILTIN_MODELS["siglip"])
    folder = model.files.weights[0].parent
    reference = transformers.AutoModel.from_pretrained(folder)
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(LAST, return_tensors="pt")
    with torch.no_grad():
        expected = reference.get_image_features(**pixels).pooler_output
    assert_fast_path_matches(model, expected, empty_cache)

    # Lower case, no punctuation, no start token, and the end token, 1, up to 64 positions.
    pieces = json.loads(Path(folder, "tokenizer.json").read_bytes())["model"]["vocab"]
    ids = {piece: index for index, (piece, _) in enumerate(pieces)}
    tokens = torch.tensor([[ids["▁red"], ids["▁apple"]] + [1] * 62])
    expected = reference.get_text_features(input_ids=tokens).pooler_output
    encoder = model.load("cpu")
    for count, graphs in [(1, 1), (1000, 2)]:
        encoder.expect(count)
        [rows] = encoder.embed_texts([*PROMPTS, "<Red>,  Apple!"])
        assert distance(rows[-1:], expected) < 1e-4
        assert len(list(empty_cache.glob("*/graphs/*"))) == graphs
    assert with_weights("siglip", folder).key == model.key
    assert with_weights("siglip", model.files.weights[0]).key == model.key


def test_resnet18_by_name_matches_its_library(empty_cache):
    model = added("timm:resnet18.a1_in1k")
    reference = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference))
    expected = reference(torch.stack([transform(image) for image in LAST]))
    assert_fast_path_matches(model, expected, empty_cache)


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "google/vit-base-patch16-224"])
def test_a_transformer_by_name_matches_its_library(name, empty_cache):
    model = added(f"hf:{name}")
    folder = model.files.weights[0].parent
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(LAST, return_tensors="pt")
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(folder)(**pixels).last_hidden_state
    assert_fast_path_matches(model, np.asarray(states[:, 0]), empty_cache)
