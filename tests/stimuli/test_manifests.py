import csv
import io
import random
import unicodedata

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toys import Sees, design, picture_of, write_set

from attr_eval import evaluate
from attr_eval.errors import StimulusError
from attr_eval.stimuli import sheet
from attr_eval.stimuli.manifest import read_manifest
from attr_eval.stimuli.sources import open_photos, open_stimuli

CLEAN = """\
path,class,color,size,variant
img/café 1.png,crème brûlée,gray,small,1
img/b.png,crème brûlée,red,large,2
img/c.png,cup,red,,1
"""
EXPECTED = {
    "img/café 1.png": {"class": "crème brûlée", "color": "gray", "size": "small", "variant": "1"},
    "img/b.png": {"class": "crème brûlée", "color": "red", "size": "large", "variant": "2"},
    "img/c.png": {"class": "cup", "color": "red", "size": "", "variant": "1"},
}


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


HABITS = {
    "windows paths": lambda text: text.replace("img/", ".\\img\\"),
    "drive": lambda text: text.replace("img/", "C:\\Users\\me\\set\\img\\"),
    "british": lambda text: text.replace("color", "colour").replace("gray", "grey"),
    "padded numbers": lambda text: text.replace(",1\n", ",01\n").replace(",2\n", ",2.0\n"),
    "missing as NA": lambda text: text.replace("red,,", "red,NA,"),
    "failed formula": lambda text: text.replace("red,,", "red,#REF!,"),
    "typing slips": lambda text: text.replace("large", "\uff4carge.").replace("cup", "c\u200bup"),
    "upper case": str.upper,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "index column": each_line(lambda line: f"7,{line}"),
    "trailing separators": each_line(lambda line: f"{line},,"),
    "spaces": lambda text: text.replace(",", " ,\u00a0 "),
    "quotes": each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,,\n\n"),
    "pasted twice": lambda text: text + text,
    "title": lambda text: "My images; path and class,,\n\n" + text,
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "hugging face": lambda text: text.replace("path,class", "file_name,label"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "img").mkdir()
    for name in EXPECTED:
        picture_of({"id": name}).save(tmp_path / name)
    return tmp_path


def read(folder, text, encoding="utf-8"):
    (folder / "set.csv").write_bytes(text.encode(encoding))
    images = read_manifest(folder / "set.csv").images
    return {unicodedata.normalize("NFC", image.name): image.labels for image in images}


@pytest.mark.parametrize("habit", HABITS)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, habit):
    assert read(folder, HABITS[habit](CLEAN)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(folder, encoding):
    assert read(folder, CLEAN, encoding) == EXPECTED


@pytest.mark.parametrize(
    "word", ["é", "größe", "杯", "чашка", "Ãb", "ä", "ж", "猫", "δ", "naïve œuf"]
)
def test_utf8_is_never_taken_for_another_encoding(folder, word):
    labels = read(folder, CLEAN.replace("cup", word))
    assert labels["img/c.png"]["class"] == word.lower()


def test_habits_combine(folder):
    rng = random.Random(0)
    for _ in range(60):
        text = CLEAN
        for name, habit in HABITS.items():
            if name not in {"tabs", "cr", "drive"} and rng.random() < 0.4:
                text = habit(text)
        assert read(folder, text, rng.choice(["utf-8", "utf-8-sig", "utf-16"])) == EXPECTED, text


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
# Labels that are already in their one spelling.
LABELS = st.from_regex(r"[k-mé-ïа-я杯猫한희]([k-mé-ïа-я杯猫한희,;|'\"]{0,5})", fullmatch=True)


@seeded
@given(
    name=LABELS,
    color=LABELS,
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_saves_reads_back(
    folder, name, color, order, separator, ending, quoting, encoding
):
    rows = [
        ["path", "class", "color", "note"],
        ["img/b.png", name, color, color],
        ["img/c.png", name, "red", ""],
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([row[at] for at in order] for row in rows)
    assert read(folder, text.getvalue(), encoding) == {
        "img/b.png": {"class": name, "color": color},
        "img/c.png": {"class": name, "color": "red"},
    }


@seeded
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=6), st.integers(0, 3))
def test_damage_gives_labels_or_a_message_and_never_a_traceback(folder, at, cut, junk, start):
    clean, first = CLEAN.encode(), [b"", b"", b"\xff\xfe", b"PK\3\4"][start]
    (folder / "set.csv").write_bytes(first + clean[:at] + junk + clean[at + cut :])
    try:
        outcome = {image.name for image in read_manifest(folder / "set.csv").images} <= {*EXPECTED}
    except StimulusError as error:
        outcome = "set.csv" in str(error)
    assert outcome


def with_blur(folder, first, second="7"):
    (folder / "set.csv").write_text(
        f"path;class;blur\nimg/b.png;cup;{first}\nimg/c.png;cup;{second}"
    )
    return open_stimuli(str(folder / "set.csv"), ["blur"]).column("blur")


@seeded
@given(st.integers(-9999, 9999), st.sampled_from(["{}", "{:.2f}", "{:07.4f}", "{:+.4E}"]))
def test_a_number_has_one_spelling_and_keeps_its_value(folder, hundredths, form):
    written = form.format(hundredths / 100)
    assert (
        with_blur(folder, written, written.replace(".", ",") + "\nimg/café 1.png;cup;x")[:2]
        == [f"{hundredths / 100:g}"] * 2
    )


@pytest.mark.parametrize("written", ["1,200.5", "1.200,50", "1\u00a0200,5", "1'200.5"])
def test_thousands_may_be_marked(folder, written):
    assert with_blur(folder, written) == ["1200.5", "7"]


def test_a_comma_that_may_mark_thousands_is_not_guessed(folder):
    assert with_blur(folder, "0,125") == ["0.125", "7"]
    with pytest.raises(StimulusError, match=r"row 2: the blur 1,250 could be 1250 or 1\.250"):
        with_blur(folder, "1,250")


def test_columns_that_are_not_tested_are_named(folder):
    text = ",file_name,label,class,color,Mass,blur\n0,img/b.png,0,cup,red,1,1\n"
    text += "1,img/c.png,0,cup,blue,1,2"
    (folder / "metadata.csv").write_text(text)
    images = open_stimuli(str(folder), ["blur"])
    assert (images.classes, images.attributes) == (("cup",), ("color", "blur"))
    assert images.untested == ("label", "mass")


def workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    page = book.create_sheet("Images")
    for row in [["My images"], [], *csv.reader(CLEAN.splitlines())]:
        page.append([None, *(float(cell) if cell.isdigit() else cell or None for cell in row)])
    page.merge_cells("C4:C5")
    book.save(folder / "set.xlsx")
    return book


@pytest.mark.parametrize("open_images", [open_stimuli, open_photos])
def test_a_workbook_reads_as_its_csv_does(folder, open_images):
    workbook(folder)
    images = open_images(str(folder / "set.xlsx")).images
    assert {image.name: image.labels for image in images} == EXPECTED


def test_a_workbook_is_faulted_by_its_own_rows_and_sheets(folder):
    book = workbook(folder)
    (folder / "img/c.png").unlink()
    with pytest.raises(StimulusError, match=r"row 6: img/c\.png is missing"):
        open_stimuli(str(folder / "set.xlsx"))
    book.copy_worksheet(book["Images"])
    book.save(folder / "set.xlsx")
    with pytest.raises(StimulusError, match=r"several sheets \(Images, Images Copy\)"):
        open_stimuli(str(folder / "set.xlsx"))


def test_every_fault_is_reported_at_once_with_its_row(folder):
    (folder / "cut.png").write_bytes((folder / "img/b.png").read_bytes()[:60])
    lines = [
        "path,class,color",
        "img/b.png,cup,red",
        "",
        "cut.png,cup,red",
        "gone.png,cup,red",
        "img/b.png,cup,blue",
        "img/c.png,cup,red,large",
        "img/c.png,,red",
    ]
    with pytest.raises(StimulusError) as caught:
        read(folder, "\n".join(lines))
    _, *problems = str(caught.value).splitlines()
    expected = [
        "no trial can be formed",
        "cut.png is damaged",
        "row 5: gone.png is missing",
        "row 6: img/b.png has other labels in row 2",
        "row 7: has 4 cells where the header has 3",
        "row 8: the class is empty",
    ]
    assert all(part in problem for part, problem in zip(expected, problems, strict=True))
    assert "row 4" in problems[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,kind\nimg/b.png,cup", r"no column 'class' \(its columns: path, kind\)"),
        ("", "no column 'path' and 'class'"),
        ("path,class,color,Colour\n", "two columns named 'color'"),
        ('path,class,color\nimg/b.png,cup,"red\nimg/c.png,cup,blue\nimg/c.png,a,b', "open quote"),
        ('path,class,note\nimg/b.png,cup,"5 inch\nimg/c.png,cup,fine', "open quote"),
        ("PK\3\4 a workbook", "Save it as CSV"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(folder, text, message):
    with pytest.raises(StimulusError, match=message):
        read(folder, text)


def test_too_many_rows_are_refused_before_any_file_is_read(folder):
    with pytest.raises(StimulusError, match="over 500,000 rows"):
        read(folder, "path,class\n" + "x,y\n" * (sheet.MAX_ROWS + 1))


def test_an_image_that_is_overwritten_is_embedded_again(tmp_path):
    manifest = write_set(tmp_path, design(classes=["cup"]))
    encoder = Sees("overwritten", color=1, id=1)
    evaluate(encoder, stimuli=manifest)
    picture_of({**design()[0], "id": "new"}).save(tmp_path / "0.png")
    evaluate(encoder, stimuli=manifest)
    assert encoder.images_seen == (108 + 8) + (1 + 4)  # With the images of the checks.
