"""Color by text, for three files in CVCL's layout: "at chance" must mean something."""

import shutil

import numpy as np
import pytest
import torch
from checkpoints import random_resnet, vocabulary_of, write_cvcl_checkpoint
from PIL import Image
from running import attr_eval, run
from torchvision.transforms.functional import normalize, to_tensor
from toys import CLASSES, COLORS, design, write_set

from attr_eval import evaluate

WORDS = vocabulary_of([*COLORS, *CLASSES[:3]])
ROWS = design(sizes=["small"], textures=["smooth"])
SELECTION = {"attributes": "color", "modes": "textvision", "protocols": "released"}


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    """Noise, so that nothing but a fitted layer can tell the labels."""
    rng = np.random.default_rng(0)

    def noise(labels):
        return Image.fromarray(rng.integers(0, 256, (4, 4, 3), dtype=np.uint8))

    return write_set(tmp_path_factory.mktemp("noise"), ROWS, origin="generated", draw=noise)


@pytest.fixture(scope="module")
def files(stimuli, tmp_path_factory):
    folder, backbone = tmp_path_factory.mktemp("cvcl"), random_resnet()
    write_cvcl_checkpoint(folder / "random.ckpt", backbone, vocabulary=WORDS)

    def prepared(number):
        image = Image.open(stimuli.parent / f"{number}.png").resize((224, 224), Image.BICUBIC)
        return normalize(to_tensor(image), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    layer, backbone.fc = backbone.fc, torch.nn.Identity()
    with torch.no_grad():
        features = torch.cat([backbone(prepared(at)[None]) for at in range(len(ROWS))]).double()
    backbone.fc = layer

    # The last layer is solved to give each image its class's direction, and weakly its color's.
    generator = torch.Generator().manual_seed(0)
    axes = {word: torch.randn(512, generator=generator) for word in [*COLORS, *CLASSES]}
    noise = torch.randn(len(ROWS), 512, generator=generator)
    targets = torch.stack([axes[row["class"]] + 0.3 * axes[row["color"]] for row in ROWS])
    weight = torch.linalg.pinv(features) @ (targets + 0.5 * noise).double()
    layer.weight.data, layer.bias.data = weight.T.float().contiguous(), torch.zeros(512)
    rows = torch.randn(len(WORDS), 512, generator=generator)
    write_cvcl_checkpoint(folder / "classes.ckpt", backbone, rows, WORDS)
    for color in COLORS:
        rows[WORDS[color]] = axes[color]
    write_cvcl_checkpoint(folder / "colors.ckpt", backbone, rows, WORDS)
    return folder


def test_it_passes_when_it_sees_classes_and_knows_no_color_words(stimuli, files, tmp_path):
    arguments = ["--stimuli", stimuli, "-k", "cvcl and color and textvision and released"]
    done = run(tmp_path / "run", *arguments, "--weights", f"cvcl={files}/classes.ckpt", "-n", 2)
    assert done.status == 0, done.output
    assert done.column("verdict") == ["agrees"] * 3
    assert done.column("unknown_words") == ["rabbit"] * 3
    assert done.column("custom_weights") == ["True"] * 3

    # A copy is the same model: nothing is embedded, and torch is not even imported.
    copy = shutil.copy(files / "classes.ckpt", tmp_path / "renamed.pt")
    again = run(
        tmp_path / "again",
        *arguments,
        "--weights",
        f"cvcl={copy}",
        PYTHONPROFILEIMPORTTIME=1,
        PYTEST_ADDOPTS="-s",
    )
    assert again.rows == done.rows
    assert "| torch" not in again.output.replace("  ", "")
    assert "scipy" in again.output
    listed = attr_eval("vocabulary", "--weights", f"cvcl={copy}", cwd=tmp_path)
    assert listed.status == 0
    assert "rabbit" in listed.output


def test_it_fails_the_range_when_it_knows_the_color_words(stimuli, files):
    rows = evaluate("cvcl", weights=files / "colors.ckpt", stimuli=stimuli, **SELECTION)
    assert list(rows.verdict) == ["deviates"] * 3
    assert list(rows.outcome) == ["failed"] * 3
    assert rows.accuracy.min() > 90


def test_it_is_invalid_when_all_its_weights_are_random(stimuli, files, tmp_path):
    arguments = ["--stimuli", stimuli, "-k", "cvcl and color and textvision and released"]
    done = run(tmp_path / "run", *arguments, "--weights", f"cvcl={files}/random.ckpt")
    assert done.status == 1
    assert done.column("verdict") == ["invalid"] * 3
    assert done.column("accuracy") == [""] * 3
    assert "counts only if cvcl tells classes apart" in done.rows[0]["reason"]
