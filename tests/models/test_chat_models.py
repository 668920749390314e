"""The kind vlm, against a plain forward pass for each image and answer."""

import json
from functools import cache

import numpy as np
import pytest
import tiny_chat
import torch
import toys
from distributed import LocalCluster
from PIL import Image
from running import run
from scipy.special import log_softmax

import attr_eval
from attr_eval.errors import AttrEvalError
from attr_eval.models import graph
from attr_eval.models.kinds.vlm.conversation import Conversation
from attr_eval.models.kinds.vlm.network import VisionTower

pytestmark = pytest.mark.usefixtures("empty_cache")

COLORS = ["blue", "green", "red"]
FAMILIES = [tiny_chat.idefics3, tiny_chat.llava, tiny_chat.gemma3, tiny_chat.qwen3_vl]


def write_images(folder, **design):
    """Of two sizes, which some processors turn into different numbers of tokens."""
    rows = toys.design(**{"textures": ["smooth"], "variants": "1", **design})
    shapes = [(64, 64), (32, 32)]
    return toys.write_set(folder, rows, draw=lambda it: tiny_chat.noise(it, shapes[it["id"] % 2]))


def plain_scores(saved, folder):
    @cache
    def scores(image, question, *answers):
        picture = Image.open(folder / image)
        each = [tiny_chat.log_probability(*saved, picture, question, it) for it in answers]
        return dict(zip(answers, log_softmax(each), strict=True))

    return scores


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_are_those_of_plain_forward_passes(tmp_path, family):
    saved = tiny_chat.save(family, tmp_path / "model")
    manifest = write_images(tmp_path, colors=COLORS, sizes=["small"])
    table = attr_eval.trials(
        f"vlm:{tmp_path / 'model'}",
        stimuli=manifest,
        attributes=["color", "class"],
        modes="textvision",
        seeds=0,
    )
    assert len(table.groupby(["attribute", "protocol"])) == 4
    plain, expected = plain_scores(saved, tmp_path), []
    for row in table.itertuples():
        by_words = row.protocol == "released"
        words, image = (row.probe, row.candidate) if by_words else (row.candidate, row.probe)
        if row.attribute == "class":
            question = "What is this object? Answer with its name only."
            expected.append(plain(image, question, *toys.CLASSES)[words])
        else:
            color, name = words.split()
            question = f"What color is the {name}? Answer with one word."
            expected.append(plain(image, question, *COLORS)[color])
    assert np.abs(table.score - expected).max() < 1e-3
    # The image matters, or any mix-up of images would pass.
    assert table.query("protocol == 'released'").groupby("probe").score.std().median() > 1e-2


@pytest.fixture
def llava(tmp_path):
    """As saved, as `evaluate` takes it, and images for it."""
    saved = tiny_chat.save(tiny_chat.llava, tmp_path / "model")
    manifest = write_images(tmp_path, classes=["apple", "bell"], colors=COLORS)
    return saved, f"vlm:{tmp_path / 'model'}", {"stimuli": manifest, "seeds": 0}


def test_a_synonym_takes_its_sizes_place_and_the_word_map_applies(llava, tmp_path):
    saved, model, keywords = llava
    (tmp_path / "words.csv").write_text("label,word\napple,fruit\nmedium,middling")
    table = attr_eval.trials(model, attributes="size", words=tmp_path / "words.csv", **keywords)
    rows = table.query("adjective == 'big' and probe == 'big apple'")
    plain, question = (
        plain_scores(saved, tmp_path),
        "What size is the fruit? Answer with one word.",
    )
    expected = [plain(it, question, "small", "middling", "big")["big"] for it in rows.candidate]
    assert len(rows)
    assert rows.score.tolist() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("family", [tiny_chat.idefics3, tiny_chat.llava])
def test_the_embedding_is_the_mean_image_token_on_openvino_too(tmp_path, monkeypatch, family):
    monkeypatch.setattr(graph, "CONVERSION_FLOPS", 0)
    monkeypatch.setattr(graph, "FLOPS_PER_WEIGHT", 0)
    model, processor = tiny_chat.save(family, tmp_path / "model")
    manifest = write_images(tmp_path, classes=["apple"], colors=COLORS)
    labels, vectors = attr_eval.embed(f"vlm:{tmp_path / 'model'}", stimuli=manifest)
    assert list(tmp_path.glob("cache/**/graph.xml"))
    processor.image_processor.do_image_splitting = False
    for name, vector in zip(labels.image, vectors, strict=True):
        inputs = processor.image_processor(Image.open(tmp_path / name), return_tensors="pt")
        [tokens] = model.get_image_features(inputs["pixel_values"]).pooler_output
        assert vector == pytest.approx(
            torch.nn.functional.normalize(tokens.mean(0), dim=0), abs=1e-4
        )


def test_each_image_is_read_once_for_all_cases(llava, monkeypatch):
    _, model, keywords = llava
    passes = []
    for owner, name in [(VisionTower, "forward"), (Conversation, "log_probabilities")]:
        original = getattr(owner, name)

        def counted(*arguments, name=name, original=original):
            passes.append(name)
            return original(*arguments)

        monkeypatch.setattr(owner, name, counted)
    rows = attr_eval.evaluate(model, experiments=["paper", "layers"], **keywords)
    assert {*rows.dropna(subset="accuracy")["mode"]} == {"prototype", "textvision"}
    assert passes.count("log_probabilities") == 18
    # A blank image finds the layers, and one counts the work.
    assert passes.count("forward") == 18 + toys.CHECKED + 2


def test_a_repeated_run_needs_no_torch(llava, tmp_path):
    _, model, keywords = llava
    first = attr_eval.evaluate(model, attributes="color", modes="textvision", **keywords)
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    arguments = ["--stimuli", keywords["stimuli"], "--model", f"chat={model}"]
    again = run(
        tmp_path / "run", *arguments, "-k", "chat-color-textvision-seed0", PYTHONPATH=tmp_path
    )
    assert again.status == 0, again.output
    assert sorted(map(float, again.column("accuracy"))) == sorted(first.accuracy)


def test_a_cluster_gives_the_same_answers(llava, tmp_path, monkeypatch):
    _, model, keywords = llava
    arguments = ["--stimuli", keywords["stimuli"], "--model", f"chat={model}"]
    arguments += ["-k", "chat-color-textvision-seed0", "--accelerator", "cpu"]
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as workers:
        far = run(tmp_path / "run", *arguments, "--scheduler", workers.scheduler_address)
    monkeypatch.setenv("ATTR_EVAL_CACHE", str(tmp_path / "another cache"))
    near = attr_eval.evaluate(model, attributes="color", modes="textvision", **keywords)
    assert sorted(map(float, far.column("accuracy"))) == sorted(near.accuracy)


def test_a_blind_model_is_at_chance(tmp_path):
    def blind(model):
        model.model.multi_modal_projector.linear_2.weight.zero_()
        model.model.multi_modal_projector.linear_2.bias.fill_(1)

    tiny_chat.save(tiny_chat.llava, tmp_path / "model", blind)
    manifest = write_images(tmp_path, classes=["apple", "bell"], colors=COLORS)
    rows = attr_eval.evaluate(
        f"vlm:{tmp_path / 'model'}", stimuli=manifest, attributes="color", modes="textvision"
    )
    assert rows.accuracy.tolist() == pytest.approx([100 / 3] * 6, abs=1e-3)


def test_answers_that_differ_from_a_plain_pass_are_not_kept(llava, monkeypatch):
    _, model, keywords = llava
    shared = Conversation.log_probabilities
    monkeypatch.setattr(Conversation, "log_probabilities", lambda *given: shared(*given) - 0.01)
    for _ in range(2):
        with pytest.raises(AttrEvalError, match="in a plain forward pass"):
            attr_eval.evaluate(model, attributes="color", modes="textvision", **keywords)


@pytest.mark.parametrize(
    ("family", "message"),
    [("vit", "Give it as hf:"), ("mllama", "as tokens before"), ("", "has no chat template")],
)
def test_what_cannot_be_asked_is_refused_by_name(llava, tmp_path, family, message):
    _, model, keywords = llava
    if family:
        (tmp_path / "model/config.json").write_text(json.dumps({"model_type": family}))
    else:
        (tmp_path / "model/chat_template.jinja").unlink()
    with pytest.raises(AttrEvalError, match=message):
        attr_eval.evaluate(model, **keywords)
