"""The recipe and the folder, through the OmniGen2 backend and a stand-in for its clone."""

import csv
import importlib
import itertools
import json
import shutil
from pathlib import Path

import pytest
from tiny_generators import contents, save_omnigen2, write_settings

from attr_eval.errors import ModelError, OptionError
from attr_eval.stimuli import standard as standard_sets
from attr_eval.stimuli.audit import audit
from attr_eval.stimuli.export import read_provenance
from attr_eval.stimuli.generation import generate
from attr_eval.stimuli.manifest import read_manifest

CLONE = Path(__file__).with_name("stand_in_clone")
# Squares of these sides cover 9%, 36% and 81% of the frame.
OBEDIENT = {"small": 0.3, "medium": 0.6, "large": 0.9}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CLONE)
        save_omnigen2(folder := tmp_path_factory.mktemp("omnigen2"))
        yield folder


@pytest.fixture
def model(weights):
    module = importlib.import_module("omnigen2.pipelines.omnigen2.pipeline_omnigen2")
    module.calls.clear()
    module.sides = dict(OBEDIENT)
    return module


@pytest.fixture
def run(tmp_path, weights, model):
    def run(out="out", options=None, **changes):
        usual = {"clone": CLONE, "model": weights, "canvas": 80, "resolution": 80}
        usual |= {"classes": ["cup"], "colors": ["red", "blue"]}
        settings = write_settings(tmp_path / "settings.toml", **usual | changes)
        return generate(settings, tmp_path / out, **{"accelerator": "cpu", **(options or {})})

    return run


def shares(out):
    rows = csv.DictReader((out / "manifest.csv").read_text().splitlines())
    return {(row["size"], row["pixel_share"]) for row in rows}


def prompts(model, start):
    return [call.prompt for call in model.calls if call.prompt.startswith(start)]


def test_the_folder_reads_back_with_its_settings_and_no_path(run, tmp_path, weights):
    reports = []
    assert run(options={"progress": lambda label, *counts: reports.append(counts)}, seed=7) == []
    assert reports == [(done, 24) for done in range(25)]
    images = read_manifest(tmp_path / "out/manifest.csv")
    assert (images.origin, len(images.images), images.settings["seed"]) == ("generated", 24, 7)
    assert shares(tmp_path / "out") == {
        ("small", "0.0900"),
        ("medium", "0.3600"),
        ("large", "0.8100"),
    }
    assert not any(name in json.dumps(images.settings) for name in (weights.name, CLONE.name))
    assert (tmp_path / "out/contact_sheets/cup.jpg").exists()
    # The stand-in draws no bumps.
    assert [check for check, found in audit(images).items() if found.faults] == ["roughness"]


def test_the_calls_follow_the_papers_recipe(run, model, tmp_path, weights):
    settings = write_settings(tmp_path / "paper.toml", clone=CLONE, model=weights)

    def stop_after_one_base(label, done, total):
        assert total == 7236
        if done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(settings, tmp_path / "out", progress=stop_after_one_base)
    sampling = [
        (call.width, call.num_inference_steps, call.text_guidance_scale, call.image_guidance_scale)
        for call in model.calls
    ]
    assert sampling == [(900, 50, 6, 3)] + [(900, 50, 5, 2)] * 9
    draw, *edits = model.calls
    assert draw.input_images is None
    assert "abacus, all in neutral gray" in draw.prompt
    assert {edit.input_images[0].size for edit in edits} == {(900, 900)}
    assert str(draw.self.mllm.dtype) == str(draw.self.transformer.dtype) == "torch.bfloat16"


def test_a_miss_is_resized_in_the_right_direction(run, model):
    model.sides = {"larger": 0.9, "smaller": 0.3, "small": 0.6, "medium": 0.6, "large": 0.6}
    assert run() == []
    changes = [prompt.split(", ")[:2] for prompt in prompts(model, "Make")]
    assert changes == (
        [["Make the cup smaller", "so that it is small and far away"]] * 4
        + [["Make the cup larger", "so that it is very large and close"]] * 4
    )


def test_images_that_never_meet_their_bin_are_listed_and_the_closest_is_kept(run, model, tmp_path):
    model.sides |= {"large": itertools.cycle([0.5, 0.8, 0.6]).__next__, "larger": 0.4}
    missed = run()
    assert missed == sorted(
        f"cup/cup_{color}_large_{texture}_{variant}.png"
        for color, texture, variant in itertools.product(["red", "blue"], ["smooth", "bumpy"], "12")
    )
    # Four large bases, each drawn once and retried ten times, and each drawing edited twice.
    assert len(prompts(model, "A studio")) == 8 + 4 * 11
    assert len(prompts(model, "Make")) == 4 * 11 * 2
    assert len({call.generator.initial_seed() for call in model.calls}) == len(model.calls)
    assert {share for size, share in shares(tmp_path / "out") if size == "large"} == {"0.6400"}

    model.calls.clear()
    assert (run(), model.calls) == (missed, [])


def test_splitting_changes_no_byte_and_the_seed_changes_every_image(run, tmp_path):
    classes = ["cup", "key", "hat"]
    run("whole", classes=classes)
    run("split", {"part": (2, 2)}, classes=classes)
    assert read_manifest(tmp_path / "split/manifest.csv").classes == ("hat",)
    run("split", {"classes": ["Key"]}, classes=classes)
    run("split", {"part": (1, 2)}, classes=classes)
    assert contents(tmp_path / "split") == contents(tmp_path / "whole")
    run("other", seed=1)
    assert not {*contents(tmp_path / "other/cup").values()} & {
        *contents(tmp_path / "whole").values()
    }


def test_another_run_may_start_and_finish_in_the_middle_of_one(run, tmp_path):
    def run_other_part(label, done, total):
        if done == 5:
            run(options={"part": (2, 2)}, classes=["cup", "hat"])

    run(options={"part": (1, 2), "progress": run_other_part}, classes=["cup", "hat"])
    assert read_manifest(tmp_path / "out/manifest.csv").classes == ("cup", "hat")


def test_a_damaged_image_is_made_again_from_its_base(run, model, tmp_path):
    run()
    before = contents(tmp_path / "out")
    (tmp_path / "out/cup/cup_red_small_bumpy_2.png").write_bytes(b"")
    model.calls.clear()
    run()
    assert (len(model.calls), contents(tmp_path / "out")) == (1, before)


def test_other_settings_or_weights_are_refused_but_a_move_is_not(run, tmp_path, weights):
    run()
    before = contents(tmp_path / "out")
    with pytest.raises(OptionError, match=r"other settings \(recolor, seed\)"):
        run(seed=1, recolor={"steps": 10})
    shutil.copytree(weights, tmp_path / "moved")
    run(model="moved")
    with (tmp_path / "moved/vae/config.json").open("a") as config:
        config.write(" ")
    with pytest.raises(OptionError, match=r"other settings \(weights\)"):
        run(model="moved")
    assert contents(tmp_path / "out") == before


def test_only_the_default_recipe_is_standard_and_resuming_hides_no_change(
    run, tmp_path, monkeypatch
):
    def standard(out):
        return read_manifest(tmp_path / out / "manifest.csv").standard

    run("out", classes=["apple"])
    assert not standard("out")
    # The true default would draw 120 large images, so this small recipe stands in for it.
    small = read_provenance(tmp_path / "out")
    recipe = {
        key: value for key, value in small.settings.items() if key not in {"model", "weights"}
    }
    default = standard_sets.default_provenance("generated", ["apple"]).settings
    assert recipe == default | {"canvas": 80, "resolution": 80, "colors": ["blue", "red"]}
    small = small.model_copy(update={"settings": recipe})
    monkeypatch.setattr(standard_sets, "default_provenance", lambda origin, classes: small)
    assert standard("out")
    image = tmp_path / "out/apple/apple_red_small_bumpy_2.png"
    shutil.copyfile(image.with_stem("apple_red_large_bumpy_2"), image)
    run("out", classes=["apple"])
    assert not standard("out")
    image.unlink()
    run("out", classes=["apple"])
    assert standard("out")


@pytest.mark.parametrize("lost", ["transformer", "shard", "weights"])
def test_half_downloaded_weights_are_refused(run, tmp_path, weights, lost):
    part = shutil.copytree(weights, tmp_path / "half") / "transformer"
    if lost == "shard":
        shards = {"weight_map": {"layer": "second.safetensors"}}
        (part / "model.safetensors.index.json").write_text(json.dumps(shards))
    elif lost == "weights":
        next(part.glob("*.safetensors")).unlink()
    else:
        shutil.rmtree(part)
    with pytest.raises(ModelError, match="half is incomplete: it lacks transformer/"):
        run(model="half")


@pytest.mark.parametrize("name", ["out", "out/notes.txt", "out/attr_eval-images.json"])
def test_anything_else_is_never_written_over(run, model, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text := '{"origin": "rendered", "settings": {}}')
    with pytest.raises(OptionError, match="already in use"):
        run()
    assert set(tmp_path.glob("out/*")) <= {tmp_path / name}
    assert model.calls == []
    assert (tmp_path / name).read_text() == text


def test_labels_stay_text_and_stay_in_the_folder(run, model, tmp_path):
    run(classes=["../{color}"])
    assert read_manifest(tmp_path / "out/manifest.csv").classes == ("../{color}",)
    assert prompts(model, "Paint the whole ../{color} red.")
    assert {path.name for path in tmp_path.iterdir()} == {"out", "settings.toml"}


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"stepz": 3}, OptionError, "stepz: there is no such key"),
        ({"recolor": {"prompt": "Paint it"}}, OptionError, "must hold {color}"),
        ({"base": {"prompt": "{class} {class.__doc__}"}}, OptionError, "beside that only"),
        ({"base": {"prompt": "{class"}}, OptionError, "base.prompt"),
        ({"colors": ["Grey", "gray"]}, OptionError, "a name of its own"),
        ({"backend": "diffusers"}, OptionError, "takes no `clone`"),
        ({"clone": "elsewhere"}, OptionError, "is not a clone"),
        ({"model": "./nothing"}, ModelError, "has no model_index.json"),
        ({"model": "nobody/nothing"}, ModelError, "could not be downloaded"),
        ({"arguments": {"speed": 2}}, ModelError, "takes no speed"),
        ({"words": {"small": "wee"}}, ModelError, "The generator failed"),
        ({"options": {"part": (3, 2)}}, OptionError, "no part 3 of 2"),
        ({"options": {"part": (2, 2)}}, OptionError, "has no class to do"),
        ({"options": {"classes": ["cap"]}}, OptionError, "Did you mean 'cup'"),
        ({"options": {"accelerator": "cuda:99"}}, OptionError, "finds no cuda:99 device"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_no_folder(run, tmp_path, changes, error, message):
    with pytest.raises(error, match=message):
        run(**changes)
    assert not (tmp_path / "out").exists()
