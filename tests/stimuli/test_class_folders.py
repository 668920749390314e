import pytest
from toys import Sees, design, picture_of

from attr_eval import evaluate
from attr_eval.errors import OptionError, StimulusError
from attr_eval.stimuli.sources import open_photos, open_stimuli


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture_of({"id": name}).save(folder / name, "PNG")
    return str(folder)


def labels_of(images):
    return {image.name: " ".join(sorted(image.labels.values())) for image in images.images}


@pytest.mark.parametrize(
    "expected",
    [
        {"Mug/Red/1.png": "mug red", "Mug/dark teal/1.png": "dark teal mug"},
        {"mug/red/small/a.png": "mug red small", "mug/blue/wee/a.png": "blue mug wee"},
        {"mug/mug_grey_large2.PNG": "gray large mug", "mug/Red small (1).jpg": "mug red small"},
        {"mug/red_large.png": "mug red", "mug/blue.png": "blue mug", "mug/1.png": "mug"},
        {"orange/orange_1.png": "orange", "orange/orange_orange.png": "orange orange",
         "orange/green-orange.png": "green orange", "orange/bored_blue.png": "blue orange"},
        {"mug/red/on_white.png": "mug red", "mug/blue/day 2/x.png": "blue mug"},
        {"mug/colour=Teal/variant=01.png": "1 mug teal",
         "mug/size=9 cm_color=red.png": "9 cm mug red"},
    ],
    ids=["subfolders", "two levels", "words", "stray word", "class name", "folder first", "named"],
)  # fmt: skip
def test_names_give_the_labels(tmp_path, expected):
    assert labels_of(open_stimuli(fill(tmp_path, expected))) == expected


def test_further_columns_are_tested_or_named(tmp_path):
    names = ["cat/blur=0,50_light=day.png", "cat/blur=2_light=day.png"]
    images = open_stimuli(fill(tmp_path, names), ["blur"])
    assert (images.column("blur"), images.untested) == (["0.5", "2"], ("light",))
    with pytest.raises(StimulusError, match="no image has a value of 'noise'"):
        open_stimuli(str(tmp_path), ["blur", "noise"])


def test_what_is_not_used_is_counted_and_what_systems_leave_is_not(tmp_path):
    used = ["a/black_and_white.png", "b/red.png", "c/red.png", "d/1.png"]
    others = [
        "cover.png",
        "a/notes.txt",
        "a/._1.png",
        "a/Thumbs.db",
        "__MACOSX/a/1.png",
        ".git/1.png",
    ]
    fill(tmp_path, used + others)
    (tmp_path / "a/back").symlink_to(tmp_path)
    images = open_photos(str(tmp_path))
    assert labels_of(images) == dict(zip(used, ["a", "b red", "c red", "d"], strict=True))
    assert images.row_counts == {
        "used": 3,
        "used, but with no color: the name has several": 1,
        "set aside: not named as an image": 1,
        "set aside: not in a class's folder": 1,
    }


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        (["1.png", "2.png"], StimulusError, "has no class folders"),
        (["train/mug/red.png", "train/mug/blue.png"], StimulusError, "a dataset's split"),
        (["mug/1.png", "cup/1.png"], StimulusError, "no trial can be formed"),
        (["manifest.csv", "metadata.csv"], OptionError, "Name the one to use"),
    ],
)
def test_an_unusable_folder_is_refused_with_its_cause(tmp_path, names, error, message):
    with pytest.raises(error, match=message):
        open_stimuli(fill(tmp_path, names))


def test_a_folder_is_evaluated(tmp_path):
    for labels in design(["mug", "cup"], ["red", "blue", "green", "pink"], ["small"], ["smooth"]):
        path = tmp_path / "{class}/{color}/{variant}.png".format_map(labels)
        path.parent.mkdir(parents=True, exist_ok=True)
        picture_of(labels).save(path)
    rows = evaluate(Sees(color=1), stimuli=tmp_path, attributes="color", modes="prototype", seeds=0)
    assert set(rows["accuracy"]) == {100}
