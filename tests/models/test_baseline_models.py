import numpy as np
import pytest
import torch
import torchvision
from embedding import distance, image_rows, pictures, run_python
from PIL import Image
from torchvision.transforms import functional

from attr_eval.errors import OptionError
from attr_eval.models.catalog import BASELINE_MODELS, BUILTIN_MODELS, choose_models
from attr_eval.models.model import is_present, locate, reads_text


@pytest.mark.parametrize("name", BASELINE_MODELS)
def test_a_baseline_needs_no_download_and_takes_no_weights(name):
    spec = choose_models([name], [])[name]
    assert is_present(spec)
    assert not reads_text(spec)
    assert locate(spec).key
    with pytest.raises(OptionError, match="no weights"):
        choose_models([], [f"{name}=."])


def test_pixels_is_the_mean_of_each_patch():
    values = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    images = [Image.fromarray(values), Image.new("RGB", (5, 9))]
    noise, black = image_rows(locate(BUILTIN_MODELS["pixels"]), images)
    means = values.reshape(32, 2, 32, 2, 3).mean(axis=(1, 3)).ravel()
    assert np.abs((noise + 1) * 127.5 - means).max() < 1.001  # Pillow rounds along each axis.
    assert np.all(black == -1)


def test_pixels_runs_without_torch(tmp_path):
    rows = ["path,class,color"]
    for number, image in enumerate(pictures(16)):
        image.save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,ball,{['red', 'green', 'blue', 'pink'][number % 4]}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    run_python(f"""
import sys, attr_eval
rows = attr_eval.evaluate("pixels", stimuli={str(tmp_path / "manifest.csv")!r}, seeds=0)
assert len(rows) and "torch" not in sys.modules
""")


def test_untrained_is_the_same_network_whatever_was_drawn_before():
    [image] = pictures(1)
    torch.manual_seed(0)
    reference = torchvision.models.resnext50_32x4d(num_classes=512).eval()
    pixels = functional.to_tensor(image.resize((224, 224), Image.BICUBIC))
    pixels = functional.normalize(pixels, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    state = torch.get_rng_state()
    rows = image_rows(locate(BUILTIN_MODELS["untrained"]), [image])
    assert distance(rows, reference(pixels[None])) < 1e-4
    assert torch.equal(torch.get_rng_state(), state)
