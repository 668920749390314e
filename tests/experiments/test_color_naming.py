"""Color naming, on a made-up survey whose answers follow a rule, and on the real one."""

import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import running
from toys import COLORS

import attr_eval
from attr_eval.errors import NotMeasurable, OptionError
from attr_eval.experiments.naming import images, survey

TERMS = ["teal", *(word.replace("gray", "grey") for word in reversed(COLORS))]
# On the reddish side, 80 say red and 20 pink. On the other, 120 say green and 80 gray.
REDDISH = [(lightness, 25, b) for lightness in (40, 50, 60) for b in range(-15, 20, 10)]
GREENISH = [(lightness, -15, b) for lightness in (50, 60) for b in range(-5, 15, 5)]
ANSWERS = {
    **dict.fromkeys(REDDISH, (("red", 80), ("pink", 20), ("teal", 500))),
    **dict.fromkeys(GREENISH, (("green", 120), ("grey", 80))),
    (50, 0, 40): (("brown", 99), ("teal", 500)),  # Too few among the nine words.
    (90, 80, -80): (("purple", 500),),  # No screen shows it.
}


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    counts = [
        number
        for row, answers in enumerate(ANSWERS.values())
        for word, count in answers
        for number in (row * len(TERMS) + TERMS.index(word), count)
    ]
    path = tmp_path / "made_up.json"
    path.write_text(
        json.dumps({"color": np.ravel([*ANSWERS]).tolist(), "terms": TERMS, "T": counts})
    )
    monkeypatch.setattr(survey, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


class Says:
    """Says one word for reddish images, and another for the rest."""

    def __init__(self, reddish, other):
        self.words, self.prompts = (reddish, other), set()

    def encode_images(self, images):
        means = np.array([np.mean(image, axis=(0, 1)) for image in images])
        words = [COLORS.index(self.words[int(red < green)]) for red, green, _ in means]
        return np.column_stack([np.eye(9)[words], means[:, 0] - 220])

    def encode_texts(self, prompts):
        self.prompts.update(prompts)
        return np.eye(10)[[COLORS.index(prompt.split()[0]) for prompt in prompts]]


naming = partial(attr_eval.evaluate, experiments="naming", attributes="patch-color", progress=False)


@pytest.mark.parametrize(
    ("words", "agreement", "chance"),
    [
        # Of 20 bins, 12 are reddish. Over all, 48% say red, 12% pink, 24% green and 16% gray.
        (("red", "green"), 0.6 * 80 + 0.4 * 60, 0.6 * 48 + 0.4 * 24),
        (("pink", "gray"), 0.6 * 20 + 0.4 * 40, 0.6 * 12 + 0.4 * 16),
        (("green", "red"), 0, 0.6 * 24 + 0.4 * 48),
        (("red", "red"), 48, 48),  # Blind to the color, and so at chance.
    ],
)
def test_agreement_is_the_share_of_people_who_said_the_same(made_up, words, agreement, chance):
    [row] = naming(Says(*words), color_survey=made_up).itertuples()
    assert (row.metric, row.trials, row.classes) == ("agreement", 20, 10)
    assert (row.value, row.chance) == pytest.approx((agreement, chance))


def test_objects_are_painted_and_named(made_up, monkeypatch):
    monkeypatch.setattr(images, "SIDE", 32)
    model = Says("red", "green")
    [row] = naming(model, color_survey=made_up, attributes="object-color").itertuples()
    assert row.value == pytest.approx(72)
    assert {"red pillow", "gray vase"} < model.prompts


def test_the_trial_table_gives_the_agreement_again(made_up):
    table = attr_eval.trials(
        Says("pink", "green"), experiments="naming", attributes="patch-color", color_survey=made_up
    )
    chosen = table[table["credit"] == 1]
    shares = [getattr(row, f"people_{row.value}") for row in chosen.itertuples()]
    assert sorted(shares) == pytest.approx([0.2] * 12 + [0.6] * 8)


def test_the_survey_is_downloaded_once(made_up, monkeypatch, empty_cache):
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=made_up.parent)
    )
    threading.Thread(target=server.handle_request, daemon=True).start()
    monkeypatch.setattr(survey, "URL", f"http://127.0.0.1:{server.server_port}/{made_up.name}")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with server:
        with pytest.raises(NotMeasurable, match="--color-survey FILE"):
            naming(Says("red", "green"))
        monkeypatch.delenv("HF_HUB_OFFLINE")
        assert naming(Says("red", "green"))["value"].item() == pytest.approx(72)
    assert naming(Says("red", "red"))["value"].item() == pytest.approx(48)


def test_no_other_file_passes_for_the_survey(made_up):
    made_up.write_text(made_up.read_text().replace("500", "501"))
    with pytest.raises(OptionError, match="is not the survey's file"):
        naming(Says("red", "green"), color_survey=made_up)
    with pytest.raises(OptionError, match="Cannot read"):
        naming(Says("red", "green"), color_survey=made_up.with_name("missing.json"))


def warm_or_cool():
    return Says("red", "green")


def test_the_real_survey_reaches_the_report(tmp_path):
    done = running.run(
        tmp_path / "run",
        *("--experiment", "naming", "--color-survey", running.shared("xkcd/c3_data.json")),
        *("--model", "mine=python:test_color_naming:warm_or_cool", "-k", "mine-patch"),
        PYTHONPATH=running.TESTS / "experiments",
    )
    assert done.status == 0, done.output
    [case] = done.run["cases"]
    assert case["measurement"]["trials"] == 500
    assert case["measurement"]["parts"]["ceiling"]["value"] == pytest.approx(87.5, abs=0.5)
    assert list(done.folder.rglob("naming-map.png"))
    assert "Heer and Stone" in (done.folder / "report.html").read_text()
