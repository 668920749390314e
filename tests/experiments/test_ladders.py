"""The rendered ladders: their export, their audit, and observers on them."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import toys
from PIL import Image
from running import attr_eval as command
from running import run

import attr_eval
from attr_eval.errors import AttrEvalError
from attr_eval.stimuli.ladders.audit import faults_of
from attr_eval.stimuli.ladders.design import LADDERS
from attr_eval.stimuli.ladders.measures import measure
from attr_eval.stimuli.manifest import read_manifest
from attr_eval.stimuli.table import LabelledImage

CLASSES = "bell,toothpaste"  # One is round, and the other too flat to show a highlight.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladders")
    (folder / "small.toml").write_text("resolution = 128")
    done = command(
        "render", "small.toml", "--ladders", "--classes", CLASSES, "--out", "out", cwd=folder
    )
    assert done.status == 0, done.output
    assert done.output.endswith(
        "gloss ladder of toothpaste: the measured gloss does not rise from rung to rung.\n"
    )
    return folder


@pytest.fixture(scope="module")
def table(folder):
    return pd.read_csv(folder / "out" / "manifest.csv", dtype=str, keep_default_na=False)


def pixels_of(folder, path):
    return np.asarray(Image.open(folder / "out" / path))


def test_the_export_has_every_rung_from_two_sides_and_reads_back(folder, table):
    assert table.groupby("ladder").size().to_dict() == {
        name: 2 * 2 * 8 * (2 if name == "number" else 1) for name in LADDERS
    }
    assert len(read_manifest(folder / "out" / "manifest.csv", ["hue"]).images) == len(table)
    assert len(list(folder.glob("out/contact_sheets/*.jpg"))) == 2
    again = command(
        "render", "small.toml", "--ladders", "--classes", CLASSES, "--out", "out", cwd=folder
    )
    assert again.status == 2


def test_a_round_object_looks_different_from_the_other_side(folder):
    first, second = (pixels_of(folder, f"bell/bell_hue_0_{side}.png") for side in "12")
    assert (np.abs(first.astype(int) - second).max(axis=2) > 40).mean() > 0.02


def test_the_measured_steps_are_the_nominal_ones(table):
    bell = table[(table["class"] == "bell") & (table["variant"] == "1")]
    for name, ladder in LADDERS.items():
        if name not in {"roughness", "gloss"}:  # Their units are the renderer's.
            rungs = bell[bell["ladder"] == name][:8]
            found, nominal = (rungs[it].to_numpy(float) for it in (f"measured {name}", name))
            found = np.unwrap(found, period=360)
            scale = np.log if ladder.by_ratio else np.asarray
            assert np.diff(scale(found)) == pytest.approx(np.diff(scale(nominal)), rel=0.2), name


@pytest.mark.parametrize(
    ("ladder", "damage", "problem"),
    [
        ("size", lambda it: np.where(it < 250, it * 0.8, it), "its lightness strays"),
        ("gloss", lambda it: it[..., [1, 2, 0]], "its hue strays"),
        ("hue", lambda it: np.repeat(it, 2, axis=0)[64:192], "its elongation strays"),
        ("lightness", lambda it: np.where(it < 250, it * 0.5, it), "lightness does not rise"),
        ("number", lambda it: np.where(np.arange(128)[:, None] < 64, it, 255), "its area strays"),
        ("roughness", lambda it: np.full_like(it, 255), "shows nothing"),
    ],
)
def test_the_audit_finds_one_damaged_rung(folder, table, ladder, damage, problem):
    rows = table[(table["class"] == "bell") & (table["ladder"] == ladder)].to_dict("records")

    def faults():
        return " ".join(map(str, faults_of(LabelledImage("", "", "", row) for row in rows)))

    assert faults() == ""
    found = measure(damage(pixels_of(folder, rows[-1]["path"])).astype(np.uint8), (255,) * 3)
    rows[-1] |= {it: str(found.get(it[9:], "")) for it in table if it.startswith("measured ")}
    assert problem in faults()


class SeesSize:
    """Knows each image's size exactly, and nothing else about it."""

    def __init__(self, folder, table):
        self.sizes = {
            pixels_of(folder, row.path).tobytes(): float(row.size or 0.66)
            for row in table.itertuples()
        }

    def encode_images(self, images):
        noise = [toys.direction(hashlib.sha256(it.tobytes()).hexdigest())[0] for it in images]
        angles = np.log([self.sizes[it.tobytes()] for it in images]) + np.multiply(noise, 0.003)
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def test_an_observer_of_size_has_no_other_threshold(folder, table):
    keywords = {"stimuli": folder / "small.toml", "classes": CLASSES, "progress": False}
    rows = attr_eval.evaluate(SeesSize(folder, table), experiments="thresholds", **keywords)
    rows = rows.set_index("attribute")
    finest = 100 * (2.5 ** (1 / 60) - 1)  # One of the 60 parts from 0.36 to 0.9.
    assert rows["value"].dropna().to_dict() == {"size": pytest.approx(finest, rel=0.02)}
    assert rows["classes"].to_dict() == {name: 1 if name == "gloss" else 2 for name in LADDERS}


def test_the_report_has_the_curves_the_strip_and_the_pair(folder):
    done = run(
        folder / "run",
        *("--experiment", "thresholds", "--stimuli", "small.toml", "--classes", CLASSES),
        *("--model", "toy=python:toys:Pixels", "-k", "toy and (size or gloss)"),
    )
    assert done.status == 0, done.output
    size, gloss = (case["measurement"] for case in done.run["cases"])
    assert gloss["left_out"] == {"classes whose ladder fails the audit (toothpaste)": 1}
    shown = [it for each in (*size["drawn"], *size["pictures"]) for it in each["images"]]
    assert len(shown) == 12
    assert all((done.folder / "thumbnails" / f"{it}.jpg").exists() for it in shown)
    assert size["pictures"][1]["caption"] in (done.folder / "report.html").read_text()


@pytest.mark.parametrize("turn", [0, 91, "nan", "left"])
def test_a_turn_out_of_range_is_refused(turn):
    with pytest.raises(AttrEvalError, match="degrees from 1 to 90"):
        attr_eval.evaluate(toys.Pixels(), experiments="thresholds", turn=turn)
