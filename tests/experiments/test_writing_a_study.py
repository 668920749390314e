"""`attr-eval study`: what is in the trials, and how they are balanced."""

import re
from collections import Counter

import pytest
import toys
from PIL import Image
from studies import OTHER, table, write_study

from attr_eval.cli import main


def labels_of(folder, path):
    with Image.open(folder / path) as image:
        return toys.labels_in(image)


def differing(first, second):
    return {column for column in first if first[column] != second[column]} - {"id"}


def spread(names, among):
    counts = Counter(names)
    return max(counts.values()) - min(counts[name] for name in among)


@pytest.mark.parametrize(("seed", "count"), list(enumerate([6, 8, 20, 48, 50, 108, 300])))
def test_a_study_is_counterbalanced(toy_set, tmp_path, seed, count):
    rows = write_study(tmp_path / "study", toy_set, "--trials", count, "--seed", seed)
    assert [row["trial"] for row in rows] == [str(number + 1) for number in range(count)]
    assert not re.search("l{4}|r{4}", "".join(row["target"][0] for row in rows))
    assert spread((row["class"] for row in rows), toys.CLASSES) <= 1
    values = {"color": toys.COLORS, "size": toys.SIZES, "texture": toys.TEXTURES}
    assert spread((row["attribute"] for row in rows), values) <= 2
    for attribute, known in values.items():
        own = [row for row in rows if row["attribute"] == attribute]
        assert spread((row["target"] for row in own), OTHER) == 0
        assert spread((row["class"] for row in own), toys.CLASSES) <= 1
        assert spread((row["value"] for row in own), known) <= 1
        for value in {row["value"] for row in own}:
            assert spread((row["target"] for row in own if row["value"] == value), OTHER) <= 1


def test_only_the_attribute_tells_the_candidates_apart(toy_set, tmp_path):
    arguments = ["--attribute", "color,size,class", "--mode", "prototype", "--mode", "textvision"]
    rows = write_study(tmp_path, toy_set, *arguments)
    practice = table(tmp_path / "practice.csv")
    for row in rows + practice:
        sides = row["target"], OTHER[row["target"]]
        target, distractor = (labels_of(tmp_path, row[side]) for side in sides)
        assert differing(target, distractor) == {row["attribute"]}
        if row["mode"] == "prototype":
            assert differing(labels_of(tmp_path, row["probe"]), target) == {"variant"}
        else:
            words = dict.fromkeys([target[row["attribute"]], target["class"]])
            assert (row["probe"], row["words"]) == ("", " ".join(words))
    shown = {(row["left"], row["right"], row["probe"], row["words"]) for row in rows + practice}
    assert len(shown) == 48 + 4
    assert all(re.fullmatch("[0-9a-f]+", path.stem) for path in (tmp_path / "images").iterdir())


def test_images_without_variants_take_the_probe_from_the_class(tmp_path):
    manifest = toys.write_set(tmp_path / "set", toys.design(["apple"], variants="1"))
    for row in write_study(tmp_path / "study", manifest, "--attribute", "color", "--trials", 10):
        probe, target = (labels_of(tmp_path / "study", row[it]) for it in ("probe", row["target"]))
        assert set() < differing(probe, target) <= {"size", "texture"}


def test_the_seed_decides_the_study(toy_set, tmp_path):
    first, again, other = (
        write_study(tmp_path / name, toy_set, "--seed", seed)
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trials", "47"], "even number"),
        (["--trials", "-2"], "at least 6"),
        (["--trials", "1000000"], "5000 or fewer"),
        (["--seed", "-1"], "0 or more"),
        (["--attribute", "weight"], "weight"),
        (["--attribute", "class", "--classes", "apple"], "allow no trial of class"),
        (["--mode", "thresholds"], "numbers"),
    ],
)
def test_what_cannot_be_drawn_is_refused(toy_set, tmp_path, capsys, arguments, message):
    assert main(["study", "--stimuli", str(toy_set), "--out", str(tmp_path), *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(toy_set, tmp_path):
    (tmp_path / "answers.csv").write_text("kept")
    assert main(["study", "--stimuli", str(toy_set), "--out", str(tmp_path)]) == 2
    assert (tmp_path / "answers.csv").read_text() == "kept"
