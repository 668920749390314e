import pytest
from running import run
from toys import design, write_set

from attr_eval.anonymity import without_folders


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/runs/last.ckpt is missing", "last.ckpt is missing"),
        ("open_clip:RN50@~ann/x/a.pt", "open_clip:RN50@a.pt"),
        ("konkle:../../home/ann/konkle/", "konkle:konkle"),
        ("'/a/b/c.png' and '/d/e.png'", "'c.png' and 'e.png'"),
        ("https://example.org/a/b.pth was not fetched", None),
        ("timm/resnet18.a1_in1k, data/set.csv, ./a/b, 3 / 4, <b>x</b>", None),
    ],
)
def test_folders_are_removed_and_other_text_is_not(text, expected):
    assert without_folders(text) == (expected or text)


def test_a_path_under_the_current_folder_becomes_relative(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert without_folders(f"paper:{tmp_path / 'data'}") == "paper:data"


@pytest.mark.parametrize("name", ["ann's data", "the data of ann and her lab", 'a "b", (c).'])
def test_a_folder_of_any_name_stays_out_of_a_run(name, tmp_path):
    folder = tmp_path / name / "below"
    manifest = write_set(folder, design(classes=["cup"], sizes=["small"]))
    (folder / "junk.pt").write_text("junk")
    (folder / "mine.py").write_text(
        "class Model:\n    def encode_images(self, images): open(__file__ + '.gone')"
    )
    (tmp_path / "work").mkdir()
    done = run(
        tmp_path / "work/run", "--stimuli", manifest, "--model", "mine=python:mine:Model",
        "--weights", f"resnext={folder}/junk.pt", "-k", "mine-color", PYTHONPATH=folder,
    )  # fmt: skip
    assert "mine.py.gone" in done.rows[0]["reason"]
    for path in done.folder.rglob("*.*"):
        assert b"below" not in path.read_bytes().replace(b" below", b""), path
    assert "--stimuli manifest.csv" in done.run["commands"][0]
