"""The paper's ranges apply to an exported folder only while it holds what was exported."""

import json
import shutil

import pytest
from toys import design, write_set

from attr_eval.cli import main
from attr_eval.stimuli.sources import open_stimuli


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    assert main(["render", "--classes", "apple", "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


def edit_rows(change):
    def edit(folder):
        header, *rows = (folder / "manifest.csv").read_text().splitlines()
        (folder / "manifest.csv").write_text("\n".join([header, *change(rows)]))

    return edit


def edit_provenance(key, **changes):
    def edit(folder):
        record = json.loads((folder / "attr_eval-images.json").read_text())
        record[key] |= changes
        (folder / "attr_eval-images.json").write_text(json.dumps(record))

    return edit


def replace_a_file(folder):
    shutil.copyfile(*sorted(folder.glob("apple/*"))[:2])


def add_a_row(folder):
    shutil.copyfile(min(folder.glob("apple/*")), folder / "more.png")
    edit_rows(lambda rows: [*rows, "more.png," + rows[0].partition(",")[2]])(folder)


CHANGES = {
    "row removed": edit_rows(lambda rows: rows[1:]),
    "row added": add_a_row,
    "relabelled": edit_rows(lambda rows: [rows[0].replace(",blue,", ",red,"), *rows[1:]]),
    "file replaced": replace_a_file,
    "other settings": edit_provenance("settings", resolution=112),
    "other renderer": edit_provenance("settings", renderer=0),
    "other shape": edit_provenance("shapes", apple="0"),
    "no checksums": lambda folder: (folder / "attr_eval-checksums.json").unlink(),
}


def test_an_export_stays_standard_when_moved_sorted_or_narrowed(folder):
    edit_rows(reversed)(folder)
    images = open_stimuli(str(folder))
    assert images.standard
    assert images.untested == ()
    assert images.of_classes(["apple"]).where(lambda image: "smooth" in image.name).standard


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_export_is_not_standard(folder, change):
    CHANGES[change](folder)
    assert not open_stimuli(str(folder)).standard


def test_a_further_attribute_changes_the_trials_and_so_the_standard(folder):
    assert not open_stimuli(str(folder), ["pixel_share"]).standard


def test_only_the_default_settings_are_standard(tmp_path):
    (tmp_path / "small.toml").write_text("resolution = 64")
    assert open_stimuli("builtin").standard
    assert not open_stimuli(str(tmp_path / "small.toml")).standard


@pytest.mark.parametrize(
    ("origin", "name", "standard"),
    [(None, "apple", False), ("generated", "apple", True), ("generated", "mug", False)],
)
def test_own_images_and_further_classes_are_not_standard(tmp_path, origin, name, standard):
    manifest = write_set(tmp_path, design([name], ["red", "blue"]), origin)
    assert open_stimuli(str(manifest)).standard == standard
