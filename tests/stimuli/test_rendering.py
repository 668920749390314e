import csv
import random
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from running import ROOT, attr_eval
from toys import CHECKED, Pixels

from attr_eval import evaluate
from attr_eval.cli import main
from attr_eval.stimuli.design import CLASSES
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import BUILTIN_SHAPES, RenderSettings
from attr_eval.stimuli.rendering.shapes import Shape
from attr_eval.stimuli.rendering.variants import chosen_subject
from attr_eval.stimuli.sources import open_stimuli
from attr_eval.storage.settings import read_toml

BALL = """
[[variant]]
parts.body = { shape = "sphere", radius = 1 }
[[variant]]
parts.body = { shape = "box", size = [2, 1, 0.01] }
"""


def render(folder, settings="", classes="orb", shapes=BALL):
    (folder / "shapes").mkdir(exist_ok=True)
    (folder / "shapes" / "orb.toml").write_text(shapes)
    (folder / "settings.toml").write_text(f'shapes = "shapes"\n{settings}')
    arguments = [folder / "settings.toml", "--classes", classes, "--out", folder / "out"]
    return main(["render", *map(str, arguments)])


def rows_of(folder):
    with (folder / "manifest.csv").open() as file:
        return list(csv.DictReader(file))


def test_every_class_of_the_paper_has_a_shape_with_two_variants():
    files = RenderSettings().shape_files()
    assert sorted(files) == sorted(CLASSES)
    assert len(files) == 67
    for path in files.values():
        first, second = (shape := read_toml(path, Shape)).variant
        assert shape.english
        assert first.parts != second.parts
        assert chosen_subject(path).variant in shape.variant


def outlines(folder, name="orb"):
    """The height and width in pixels of each variant."""
    found = []
    for path in sorted((folder / "out" / name).glob("*_blue_large_smooth_*.png")):
        down, across = np.nonzero((np.asarray(Image.open(path)) < 243).any(axis=2))
        found.append((np.ptp(down) + 1, np.ptp(across) + 1))
    return found


@pytest.mark.parametrize("variants", ["turned", "modelled"])
def test_a_single_variant_is_stretched_both_ways(tmp_path, variants):
    sphere = '[[variant]]\nparts.body = { shape = "sphere", radius = 1 }'
    assert render(tmp_path, f'distance = 50\nvariants = "{variants}"', shapes=sphere) == 0
    # 50 degrees go with a stretch of 0.4, of which each variant has half.
    ratios = [height / width for height, width in outlines(tmp_path)]
    assert ratios == pytest.approx([np.exp(-0.2), np.exp(0.2)], rel=0.02)


def test_a_single_variant_is_turned_both_ways_from_its_pose(tmp_path):
    plate = '[[variant]]\npose.yaw = 30\nparts.body = { shape = "box", size = [1, 4, 0.001] }'
    render(tmp_path, "distance = 60", shapes=plate)
    # It faces the viewer, and then stands at 60 degrees, where half of its width shows.
    ratios = [width / height for height, width in outlines(tmp_path)]
    assert ratios == pytest.approx([1 / 4 / np.exp(-0.24), 0.5 / 4 / np.exp(0.24)], rel=0.08)


def test_built_in_classes_are_turned_and_a_users_copy_keeps_its_variants(tmp_path):
    def pictures(**settings):
        source = RenderedSource(RenderSettings(resolution=32, **settings))
        return [image.path.read_bytes() for image in source.load(["bell"]).images]

    shutil.copy(BUILTIN_SHAPES / "bell.toml", tmp_path)
    turned, modelled = pictures(), pictures(variants="modelled")
    assert pictures(shapes=tmp_path) == modelled == pictures(variants="modelled", distance=5)
    assert len({*turned, *modelled, *pictures(distance=5)}) == 3 * 108


def test_sizes_shares_and_colors_follow_from_the_geometry(tmp_path):
    assert render(tmp_path) == 0
    rows = rows_of(tmp_path / "out")
    assert len({(tmp_path / "out" / row["path"]).read_bytes() for row in rows}) == len(rows) == 108
    for row in rows:
        pixels = np.asarray(Image.open(tmp_path / "out" / row["path"])).astype(int)
        extent = {"small": 0.35, "medium": 0.65, "large": 0.97}[row["size"]]
        down, across = np.nonzero((pixels < 243).any(axis=2))
        assert max(np.ptp(down), np.ptp(across)) + 1 == pytest.approx(224 * extent, abs=2.5)
        if row["texture"] == "smooth":  # A disc fills π/4 of its square, and the plate half.
            filled = np.pi / 4 if row["variant"] == "1" else 0.5
            assert float(row["pixel_share"]) == pytest.approx(filled * extent**2, rel=0.05)
        if row["color"] in {"red", "green", "blue"}:
            assert pixels[112, 112].argmax() == ["red", "green", "blue"].index(row["color"])


def test_the_pixel_rule_fills_the_papers_bins(tmp_path):
    render(tmp_path, 'size_rule = "pixels"\nresolution = 64', classes="orb,apple")
    bins = {"small": (0, 0.2), "medium": (0.2, 0.7), "large": (0.7, 1)}
    for row in rows_of(tmp_path / "out"):
        assert bins[row["size"]][0] < float(row["pixel_share"]) <= bins[row["size"]][1]


def test_settings_reach_the_pixels(tmp_path):
    colors = '[colors]\nTeal = "#008080"\ngrey = "gray"'
    render(tmp_path, f'resolution = 48\nbackground = "#000040"\npose.roll = 90\n{colors}')
    assert {row["color"] for row in rows_of(tmp_path / "out")} == {"teal", "gray"}
    plate = np.asarray(Image.open(tmp_path / "out/orb/orb_teal_large_smooth_2.png"))
    assert plate.shape == (48, 48, 3)
    assert plate[24, 3].tolist() == [0, 0, 64]  # It now stands upright.
    assert plate[3, 24, 1] > 80


def test_another_process_and_cache_give_the_same_bytes(tmp_path):
    main(["render", "--classes", "bell", "--out", str(tmp_path / "a")])
    attr_eval("render", "--classes", "bell", "--out", "b", cwd=tmp_path, ATTR_EVAL_CACHE=tmp_path)
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")} for name in "ab"
    )
    assert len(first) == 108 + 4  # A manifest, a contact sheet, the settings and the checksums.
    assert first == second


def test_editing_one_shape_renders_and_embeds_only_that_class(tmp_path, empty_cache):
    render(tmp_path, "resolution = 32", classes="orb,bell")
    encoder, seen = Pixels(), []
    encoder.encode_images = lambda images: seen.extend(images) or Pixels().encode_images(images)
    evaluate(encoder, stimuli=tmp_path / "settings.toml", classes="orb,bell", seeds=0)
    (tmp_path / "shapes/orb.toml").write_text(
        BALL.replace('sphere", radius = 1', 'box", size = [1, 3, 1]').replace("[2, 1,", "[3, 2,")
    )
    seen.clear()
    evaluate(encoder, stimuli=tmp_path / "settings.toml", classes="orb,bell", seeds=0)
    assert len(seen) == 108 + 2 * CHECKED  # In another batch, and against the stored rows.
    assert len(list(empty_cache.glob("*/images/*"))) == 3


@pytest.mark.parametrize("damage", ["truncated", "swapped", "deleted", "index"])
def test_a_damaged_rendered_image_is_rendered_again(tmp_path, empty_cache, damage):
    render(tmp_path, "resolution = 32")
    source = open_stimuli(str(tmp_path / "settings.toml"))
    before = {image.name: image.path.read_bytes() for image in source.load(["orb"]).images}
    first, second, *_ = (image.path for image in source.load(["orb"]).images)
    index = first.with_name("index.json")
    match damage:
        case "truncated":
            first.write_bytes(first.read_bytes()[:50])
        case "swapped":
            shutil.copy(second, first)
        case "deleted":
            first.unlink()
        case "index":
            index.write_text(index.read_text().replace('"blue"', '"red"', 1))
    assert {image.name: image.path.read_bytes() for image in source.load(["orb"]).images} == before


def test_an_export_read_back_in_another_order_gives_the_built_in_numbers(tmp_path):
    main(["render", "--classes", "quick", "--out", str(tmp_path)])
    header, *lines = (tmp_path / "manifest.csv").read_text().splitlines()
    random.Random(1).shuffle(lines)
    (tmp_path / "shuffled.csv").write_text("\n".join([header, *lines]))
    built_in = evaluate(Pixels(), classes="quick")
    assert len(built_in) == 24
    assert evaluate(Pixels(), stimuli=tmp_path / "shuffled.csv").equals(built_in)


def test_an_export_goes_on_after_an_interrupt_but_never_over_a_finished_one(tmp_path):
    render(tmp_path, "resolution = 32")
    assert render(tmp_path, "resolution = 32") == 2
    (tmp_path / "out/manifest.csv").unlink()
    assert render(tmp_path, "resolution = 40") == 2
    assert render(tmp_path, "resolution = 32") == 0


def test_the_documented_shape_renders(tmp_path):
    [example] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/shapes.md").read_text(), re.DOTALL)
    assert render(tmp_path, "resolution = 32", shapes=example) == 0


@pytest.mark.parametrize(
    ("settings", "shapes", "message"),
    [
        ("resolutoin = 64", BALL, "resolutoin: there is no such key"),
        ("resolution = 100000", BALL, "less than or equal to 1024"),
        ('size_rule = "area"', BALL, "'extent' or 'pixels'"),
        ('variants = "modeled"', BALL, "'turned' or 'modelled'"),
        ("distance = 0", BALL, "distance: Input should be greater than or equal to 1"),
        ("", "variant = []", "at least 1 item"),
        ('background = "#ggg"', BALL, "is not a color"),
        ("extents.small = 0.8", BALL, "small must be under medium"),
        ("resolution = ", BALL, "is not TOML"),
        ("", BALL.replace("sphere", "blob"), "variant.0.parts.body"),
        ("", BALL.replace("radius = 1", "radius = -1"), "greater than 0"),
        ("", BALL.replace("1 }", '1, cut = [{shape = "sphere", radius = 2}] }'), "Nothing is left"),
    ],
)
def test_bad_settings_and_shapes_are_named(tmp_path, capsys, settings, shapes, message):
    assert render(tmp_path, settings, shapes=shapes) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("line", "standard"), [("", True), ("resolution = 32", False)])
def test_a_run_records_whether_its_images_are_the_default_ones(tmp_path, line, standard):
    (tmp_path / "settings.toml").write_text(line)
    assert open_stimuli(str(tmp_path / "settings.toml")).load(["bell"]).standard is standard
