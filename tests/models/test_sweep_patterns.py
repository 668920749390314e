from pathlib import Path

import pytest

from attr_eval.errors import ModelError, OptionError
from attr_eval.models.catalog import checkpoints_of


@pytest.fixture(autouse=True)
def in_a_folder_of_checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()
    for step in (9, 10):
        Path(f"run/step{step}.pt").touch()


@pytest.mark.parametrize(
    "prefix", ["dino:", "timm:resnet18@", "open_clip:org/name@", "python:my.module:build@"]
)
def test_checkpoints_come_in_the_order_of_training(tmp_path, prefix):
    identity, checkpoints = checkpoints_of(f"{prefix}run/step*.pt")
    assert identity == f"{prefix}{tmp_path / 'run'}"
    assert list(checkpoints) == ["step9.pt", "step10.pt"]
    spec = checkpoints["step10.pt"]()
    assert (spec.name, spec.path) == ("checkpoint", tmp_path / "run/step10.pt")


def test_a_checkpoint_that_is_gone_fails_alone():
    _, checkpoints = checkpoints_of("cvcl:run/*")
    Path("run/step9.pt").unlink()
    with pytest.raises(ModelError, match="does not exist"):
        checkpoints["step9.pt"]()
    assert checkpoints["step10.pt"]().source == "step10.pt"


@pytest.mark.parametrize("kind", ["hf", "timm", "open_clip"])
def test_revisions_can_be_listed(kind):
    identity, checkpoints = checkpoints_of(f"{kind}:org/name@step10,step9")
    assert identity == f"{kind}:org/name@"
    specs = [checkpoint() for checkpoint in checkpoints.values()]
    assert [(spec.repo, spec.revision) for spec in specs] == [
        ("org/name", "step9"),
        ("org/name", "step10"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run/*", "dino:GLOB"),
        ("python:run/*", "factory@GLOB"),
        ("dino:gone/*", "0 files match"),
        ("timm:org/name@gone/*.pt", "0 files match"),
        ("timm:org/name@*.pt", "0 files match"),
    ],
)
def test_a_bad_pattern_says_what_to_write(text, message):
    with pytest.raises(OptionError, match=message):
        checkpoints_of(text)
