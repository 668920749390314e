"""Each kind of fault is planted in a sound set, and must be found there and nowhere else."""

import random
from dataclasses import replace

import numpy as np
import pytest
from drawn_sets import PAINTS, DrawnSet, blamed, faults
from PIL import Image, ImageColor

from attr_eval.stimuli.audit import CHECKS, audit

ONE = "red-medium-bumpy-1.png"


@pytest.fixture
def drawn(tmp_path):
    return DrawnSet(tmp_path)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"ending": "jpg"},
        {"frame": (150, 90)},
        {"frame": (90, 600), "ending": "webp"},
        {"ground": (10, 10, 10)},
        {"paints": {"teal": (0, 128, 128), "rouge": (200, 30, 30)}},
        {"widths": {"9 cm": 0.3, "10 cm": 0.6}},
        {"widths": {"petit": 0.3, "grand": 0.6}},
    ],
    ids=str,
)
def test_a_sound_set_passes_every_check(tmp_path, style):
    findings = audit(DrawnSet(tmp_path, **style).read())
    assert list(findings) == list(CHECKS)
    assert [found for found in findings.values() if found.faults or found.skipped] == []


def test_checks_without_their_column_say_so(drawn):
    findings = audit(drawn.read(columns=["class", "color"]))
    assert {check: found.skipped for check, found in findings.items() if found.skipped} == {
        "extent": "The images have no size labels.",
        "roughness": "The images have no texture labels.",
    }
    assert not any(found.faults for found in findings.values())


def test_an_empty_set_has_no_faults(drawn):
    assert faults(drawn.read().of_classes([])) == {}


def test_missing_and_short_cells_are_named(drawn):
    drawn.remove(color="red", size="small", texture="bumpy")
    drawn.remove(color="blue", size="large", texture="smooth", variant="2")
    assert faults(drawn.read()) == {
        "cells": [
            "ball has no image in 1 of 18 cells: red small bumpy.",
            "ball has fewer than its usual 2 images in: blue large smooth.",
        ]
    }


def test_a_blank_label_is_named(drawn):
    drawn.labels[ONE]["size"] = ""
    assert drawn.blamed() == {"cells": {ONE}}


def test_the_same_pixels_in_other_bytes_are_duplicates(drawn):
    twin = "red-medium-bumpy-2.png"
    Image.open(drawn.folder / ONE).save(drawn.folder / twin, "BMP")
    assert drawn.blamed() == {"duplicates": {ONE, twin}}


@pytest.mark.parametrize("kind", ["gray", "gradient", "noise", "table", "empty"])
def test_a_background_that_is_not_plain_is_named(drawn, kind):
    rows = np.indices((96, 96, 3))[0]
    ground = {
        "gray": (220, 220, 220),
        "gradient": 255 - rows,
        "noise": np.random.default_rng(0).integers(150, 256, rows.shape),
        "table": np.where(rows > 75, 120, 255),
        "empty": (255, 255, 255),
    }[kind]
    drawn.draw(ONE, ground=ground, width=0 if kind == "empty" else 0.55)
    assert drawn.blamed() == {"background": {ONE}}


def test_a_cropped_object_is_named(drawn):
    drawn.draw(ONE, shift=30)
    assert drawn.blamed() == {"cropping": {ONE}}


def test_a_wrong_color_is_named_with_what_it_looks_like(drawn):
    drawn.draw(ONE, paint=(250, 130, 20))
    [sentence] = faults(drawn.read()).pop("hue")
    assert sentence.startswith(f"{ONE} looks orange (#")
    assert drawn.blamed() == {"hue": {ONE}}


def test_color_words_mean_what_css_means_by_them(tmp_path):
    words = ["black", "blue", "gray", "green", "orange", "pink", "purple", "red", "yellow"]
    paints = {word: ImageColor.getrgb(word) for word in words}
    paints["brown"] = ImageColor.getrgb("saddlebrown")
    drawn = DrawnSet(tmp_path, paints, {"large": 0.8})
    drawn.remove(variant="2")
    drawn.remove(texture="bumpy")
    images = drawn.read()
    for word in paints:
        all_alike = [
            image._replace(labels={**image.labels, "color": word}) for image in images.images
        ]
        wrong = blamed(replace(images, images=tuple(all_alike)))["hue"]
        assert set(drawn.labels) - wrong == {f"{word}-large-smooth-1.png"}


def test_an_unknown_color_is_judged_by_its_peers(tmp_path):
    drawn = DrawnSet(tmp_path, {"teal": (0, 128, 128), "rouge": (200, 30, 30)})
    drawn.draw("teal-small-smooth-2.png", paint=(128, 128, 0))
    assert drawn.blamed() == {"hue": {"teal-small-smooth-2.png"}}


@pytest.mark.parametrize(
    ("name", "width"),
    [("red-small-bumpy-1.png", 0.6), (ONE, 0.25), (ONE, 0.85), ("red-large-bumpy-1.png", 0.5)],
)
def test_of_two_sizes_out_of_order_the_odd_one_is_named(drawn, name, width):
    drawn.draw(name, width=width)
    assert drawn.blamed() == {"extent": {name}}


@pytest.mark.parametrize("labels", [("little", "big"), ("9 cm", "10 cm")])
def test_sizes_that_are_reversed_throughout_are_all_named(tmp_path, labels):
    drawn = DrawnSet(tmp_path, widths=dict(zip(labels, (0.7, 0.4), strict=True)))
    assert drawn.blamed() == {"extent": set(drawn.labels)}


def test_images_without_counterparts_are_compared_by_class(tmp_path):
    drawn = DrawnSet(tmp_path, widths={"small": 0.7, "large": 0.4})
    for number, labels in enumerate(drawn.labels.values()):
        labels["variant"] = str(number)
    assert list(faults(drawn.read())) == ["extent"]


@pytest.mark.parametrize("origin", ["paper", "generated"])
def test_the_papers_bins_hold_for_its_images_and_generated_ones(tmp_path, origin):
    # A disc of width w covers 0.785 w², and 0.8 of that if squashed: 7%, 38% and over 79%.
    drawn = DrawnSet(tmp_path, widths={"small": 0.3, "medium": 0.7, "large": 1.2})
    drawn.draw("red-large-bumpy-1.png", width=0.9)  # 64%
    drawn.draw(ONE, width=0.7, shift=25)
    images = replace(drawn.read(), origin=origin)
    found = blamed(images)
    assert found.pop("cells", None) == (set() if origin == "paper" else None)  # Six more colors.
    assert found == {"extent": {"red-large-bumpy-1.png"}, "cropping": {ONE}}
    assert faults(images)["extent"][0].startswith("ball misses the large bin (70% to 100%")


@pytest.mark.parametrize(("name", "bumpy"), [(ONE, 0), ("blue-large-smooth-2.png", 1.2)])
def test_bumpy_must_be_rougher_than_smooth(drawn, name, bumpy):
    drawn.draw(name, bumpy=bumpy, shift=1)
    assert drawn.blamed() == {"roughness": {name}}


def test_size_that_predicts_color_is_a_leak(tmp_path):
    drawn = DrawnSet(tmp_path, dict(list(PAINTS.items())[:2]), {"small": 0.3, "large": 0.8})
    drawn.remove(color="red", size="small", variant="1")
    drawn.remove(color="green", size="large", variant="1")
    # The counts are [[4, 2], [2, 4]], so V = (4 * 4 - 2 * 2) / (6 * 6).
    assert faults(drawn.read())["leaks"] == ["In ball, size predicts color (Cramér's V is 0.33)."]


def test_a_further_attribute_can_leak_too(drawn):
    for labels in drawn.labels.values():
        labels["material"] = "wood" if labels["texture"] == "bumpy" else "glass"
    images = drawn.read(["class", "color", "size", "texture", "variant", "material"], ["material"])
    assert faults(images)["leaks"] == ["In ball, material predicts texture (Cramér's V is 1.00)."]


def test_extent_that_differs_by_color_is_a_leak(drawn):
    for name in drawn.names(color="red"):
        drawn.draw(name, width=1.18 * drawn.widths[drawn.labels[name]["size"]])
    extent, area = (found := faults(drawn.read())).pop("leaks")
    assert extent.startswith("In ball, extent differs by color: its red images")
    assert area.startswith("In ball, area differs by color: its red images")
    assert found == {}


@pytest.mark.parametrize(("factor", "leaks"), [(0.7, 1), (0.9, 0)])
def test_area_that_differs_by_color_is_a_leak_though_the_extent_is_the_same(drawn, factor, leaks):
    for name in drawn.names(color="blue"):
        drawn.draw(name, squash=factor * (1 if name.endswith("1.png") else 0.8))
    found = faults(drawn.read())
    starts = [sentence.partition(" are ")[0] for sentence in found.pop("leaks", [])]
    assert (starts, found) == (["In ball, area differs by color: its blue images"] * leaks, {})


def test_a_thin_strip_is_measured_like_any_image(drawn):
    Image.new("RGB", (3000, 2), "white").save(drawn.folder / ONE)
    assert drawn.blamed() == {"background": {ONE}}


def test_roughness_that_differs_by_color_is_a_leak(drawn):
    for name in drawn.names(color="green"):
        drawn.draw(name, bumpy=3 if "bumpy" in name else 0.6)
    [sentence] = (found := faults(drawn.read())).pop("leaks")
    assert sentence.startswith("In ball, roughness differs by color: its green images")
    assert found == {}


def test_hue_that_differs_by_size_is_a_leak(drawn):
    for name in drawn.names(size="small"):
        drawn.draw(name, paint=0.65 * np.array(PAINTS[drawn.labels[name]["color"]]))
    [sentence] = (found := faults(drawn.read())).pop("leaks")
    assert sentence.startswith("In ball, hue differs by size: its small images")
    assert found == {}


def test_thinning_a_sound_set_faults_only_its_balance_in_any_order(drawn):
    images, rng = drawn.read(), random.Random(0)
    for _ in range(30):
        kept = rng.sample(images.images, rng.randint(1, len(images.images)))
        found = faults(replace(images, images=tuple(kept)))
        assert set(found) <= {"cells", "leaks"}
        assert all("predicts" in sentence for sentence in found.get("leaks", []))
        assert faults(replace(images, images=tuple(reversed(kept)))) == found


def test_a_label_of_many_colors_is_not_judged(tmp_path):
    drawn = DrawnSet(tmp_path, {"multicolored": (0, 128, 128), "red": (200, 30, 30)})
    drawn.draw("multicolored-small-smooth-2.png", paint=(128, 128, 0))
    assert drawn.blamed() == {}
