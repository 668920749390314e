import csv
import functools
import hashlib
import http.server
import shutil
import threading
import zipfile
from types import SimpleNamespace

import pytest
from running import run, shared
from toys import picture_of

from attr_eval.errors import NotMeasurable, StimulusError
from attr_eval.stimuli.datasets import authors, konkle
from attr_eval.stimuli.sources import open_photos, open_stimuli
from attr_eval.storage.downloads import download

KONKLE_LABELS = """\
Class,Filename,Color,Size,Amount,Texture
toyhorse,A.png,Grey,Small,Single,smooth
apple,b.png,Red,Large,Single,smooth
apple,b.png,Red,Large,Single,smooth
rug,c.png,Red,Large,Single,smooth
"""
AUTHORS_LABELS = """\
folder,filename,class,color,size,texture,variant
f_color,0.png,apple,red,large,bumpy,1
f_color,0.png,apple,red,large,bumpy,1
f_color,1.png,apple,black,large,bumpy,1
f_color,2.png,phone,red,bumpy,large,1
f_color,3.png,muffin,red,large,bumpy_01,muffin
f_color,4.png,christmastreeornamentball,red,small,smooth,2
f_color,5.png,rug,red,small,smooth,2
f_color,gone.png,apple,blue,small,smooth,2
f_color,small,,ball,bumpy,2,red
"""


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def stand_in(path, **labels):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture_of({"id": path.name, **labels}).save(path, "PNG")


@pytest.fixture
def served(tmp_path, empty_cache, monkeypatch):
    """A folder that stands in for the sites, on loopback."""
    folder = tmp_path / "site"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(konkle, "PHOTOS_URL", f"{site}/photos.zip")
        monkeypatch.setattr(konkle, "TESTDATA_URL", f"{site}/testdata.csv")
        monkeypatch.setattr(authors, "MASTER_LABELS_URL", f"{site}/master_labels.csv")
        monkeypatch.setattr(authors, "LABELS_SHA256", sha256(AUTHORS_LABELS))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        (folder / "testdata.csv").write_text(KONKLE_LABELS)
        (folder / "master_labels.csv").write_text(AUTHORS_LABELS)
        yield folder
        server.shutdown()


def test_the_photos_are_downloaded_once_and_unpacked_in_their_own_folder(served, monkeypatch):
    stand_in(served / "image.png")
    with zipfile.ZipFile(served / "photos.zip", "w") as archive:
        for name in ("top/17-objects/toyhorse/A.png", "top/17-objects/apple/b.png"):
            archive.write(served / "image.png", name)
        archive.writestr("../../escaped.txt", "x")
    with pytest.raises(StimulusError, match="are not the paper's"):
        open_photos("konkle")
    shutil.unpack_archive(served / "photos.zip", served)
    copy = open_photos(f"konkle:{served}")
    assert not copy.standard
    monkeypatch.setattr(konkle, "CONTENT_DIGEST", konkle.content_digest(copy.images))
    photos = open_photos("konkle")
    assert photos.standard
    assert [image.labels for image in photos.images] == [
        {"class": "horse", "color": "gray", "size": "small"},
        {"class": "apple", "color": "red", "size": "large"},
    ]
    assert sorted(photos.row_counts.values()) == [1, 1, 2]
    assert not photos.shareable
    [escaped] = served.with_name("cache").rglob("escaped.txt")
    assert escaped.parent.name.endswith("-photos")

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert open_photos("konkle").images == photos.images


def test_a_failed_download_says_how_to_go_on(served, monkeypatch):
    with pytest.raises(StimulusError, match=r"answered 404.*--photos konkle:DIR"):
        open_photos("konkle")
    (served / "photos.zip").write_text("<html>moved</html>")
    with pytest.raises(StimulusError, match="not give a usable archive"):
        open_photos("konkle")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for fetch in (lambda: open_photos("konkle"), lambda: open_stimuli("paper")):
        with pytest.raises(StimulusError, match="HF_HUB_OFFLINE is set"):
            fetch()


def test_a_download_is_held_to_its_checksum(served, capfd):
    url, right = konkle.TESTDATA_URL, sha256(KONKLE_LABELS)
    with pytest.raises(NotMeasurable, match="SHA-256 is not"):
        download(url, sha256=sha256("another file"))
    assert not list(served.with_name("cache").glob("*/downloads/*"))
    download(url, sha256=right).write_text("damaged in the cache")
    assert download(url, sha256=right).read_text() == KONKLE_LABELS
    (served / "testdata.csv").unlink()
    assert download(url, sha256=right).read_text() == KONKLE_LABELS
    assert "cache" not in capfd.readouterr().err


def test_the_real_photos_are_standard_until_one_is_relabelled(tmp_path):
    folder = shutil.copytree(shared("konkle"), tmp_path / "copy", copy_function=shutil.copyfile)
    assert open_photos(f"konkle:{folder}").standard
    labels = folder / "testdata.csv"
    labels.write_text(labels.read_text().replace("Medium", "Large", 1))
    assert not open_photos(f"konkle:{folder}").standard


def test_the_authors_rows_are_repaired_or_set_aside_and_all_counted(served, monkeypatch):
    events = []
    names = [f"SyntheticKonkle/f_color/{number}.png" for number in range(6)]

    class Hub:
        def dataset_info(self, repo_id):
            return SimpleNamespace(sha="c0ffee")

        def list_repo_files(self, repo_id, *, repo_type, revision):
            return names

        def snapshot_download(self, repo_id, *, repo_type, revision, local_dir):
            """Fails, then returns a half-filled folder as the client does offline, then works."""
            events.append(revision)
            attempt = events.count(revision)
            for name in names[: 2 * attempt]:
                stand_in(local_dir / name)
            if attempt == 1:
                raise ConnectionError

    monkeypatch.setattr(authors, "HfApi", Hub)
    for message in ("ConnectionError", "2 files of PBATS/SyntheticKonkle did not arrive"):
        with pytest.raises(StimulusError, match=f"{message}.*--stimuli paper:DIR"):
            open_stimuli("paper")
    open_stimuli("paper", progress=lambda label, done, total: events.append("10 GB" in label))
    images = open_stimuli("paper")
    assert events == ["c0ffee", "c0ffee", True, "c0ffee", True]
    assert (images.settings, images.standard) == ({"revision": "c0ffee"}, True)
    assert [list(image.labels.values()) for image in images.images] == [
        ["apple", "red", "large", "bumpy", "1"],
        ["phone", "red", "large", "bumpy", "1"],
        ["muffin", "red", "large", "bumpy", "1"],
        ["ornament", "red", "small", "smooth", "2"],
    ]
    assert list(images.row_counts.values()) == [1] * 9


@pytest.mark.parametrize("place", ["", "inner"])
def test_a_copy_may_hold_its_classes_one_level_down(tmp_path, place):
    stand_in(tmp_path / "inner/f_color/0.png")
    (tmp_path / place / "master_labels.csv").write_text(AUTHORS_LABELS)
    images = open_stimuli(f"paper:{tmp_path}")
    assert [image.name for image in images.images] == ["f_color/0.png"]
    assert not images.standard  # It is not their label file.
    stand_in(tmp_path / "resized/f_color/0.png")
    with pytest.raises(StimulusError, match=r"several copies of the images \(inner, resized\)"):
        open_stimuli(f"paper:{tmp_path}")


def test_the_authors_real_label_file(tmp_path):
    labels = shared("synthetic_konkle_labels/master_labels.csv")
    folder = tmp_path / "dataset"
    with labels.open() as file:
        for row in csv.DictReader(file):
            seen = {name: row[name] for name in ("class", "color", "size", "texture")}
            stand_in(folder / row["folder"] / row["filename"], **seen)
    (folder / labels.name).write_bytes(labels.read_bytes())
    done = run(
        tmp_path / "run", "--stimuli", f"paper:{folder}", "--model", "toy=python:toys:good",
        "-k", "toy-color-prototype-seed0 or clip-size-prototype-seed0-released and not siglip",
        HF_HOME=tmp_path / "hub", HF_HUB_OFFLINE=1,
    )  # fmt: skip
    assert done.status == 0, done.output
    images = done.run["images"]["synthetic"]
    assert sum(images["row_counts"].values()) == 7882
    assert images["row_counts"]["set aside: not one of the paper's classes"] == 120  # rug
    assert len(images["classes"]) == 66
    assert "set aside: not one of the paper's nine colors" in done.output
    assert "cells with one image" in done.output
    assert (done.rows[0]["range_low"], done.rows[0]["range_high"]) == ("45.5", "55.5")
