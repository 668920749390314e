"""A chat model's answers about color, with both sides loaded and warmed up."""

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw
from stopwatch import seconds

from attr_eval.machine.threads import usable_cores
from attr_eval.models.catalog import parse_model
from attr_eval.models.encoder import Exchange
from attr_eval.models.model import locate
from attr_eval.stimuli.design import COLORS

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTION = "What color is the ball? Answer with one word."
QUICK_SET = 648


def ball(color):
    image = Image.new("RGB", (224, 224), "white")
    ImageDraw.Draw(image).circle((112, 112), 70, fill=color)
    return image


@torch.no_grad()
def plain_loop(model, processor, image):
    """A forward pass for each answer. One serves both spellings, since each is a single token."""
    content = [{"type": "image"}, {"type": "text", "text": QUESTION}]
    asked = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    for color in COLORS:
        inputs = processor(
            text=f"{asked} {color}", images=[image], do_image_splitting=False, return_tensors="pt"
        )
        spellings = processor.tokenizer([f" {color}", f" {color.capitalize()}"])["input_ids"]
        predicted = model(**inputs, logits_to_keep=2).logits[0, 0].log_softmax(-1)
        yield predicted[[token for [token] in spellings]].logsumexp(0).item()


def test_chat_speed(timed, record):
    images = [ball(COLORS[at % len(COLORS)]) for at in range(2 * usable_cores())]
    exchanges = [Exchange(QUESTION, color) for color in COLORS]
    encoder, ours, theirs = locate(parse_model("chat", f"vlm:{MODEL}")).load("cpu"), [], []
    encoder.expect(QUICK_SET)

    def answers(some):
        blocks = encoder.answer(some, [exchanges] * len(some))
        return [row for block in blocks for row in block.answers]

    answers(images[:1])
    our_time = timed(lambda: ours.extend(answers(images))) / len(images)
    assert encoder.runtime.name == "openvino"

    # The plain loop takes as long for every image, so one is enough.
    model = transformers.AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    processor = transformers.AutoProcessor.from_pretrained(MODEL)
    next(plain_loop(model, processor, images[0]))
    their_time = seconds(lambda: theirs.extend(plain_loop(model, processor, images[-1])))
    assert np.abs(ours[len(images) - 1] - theirs).max() < 1e-3
    record("SmolVLM-256M, nine colors, an image", our_time, their_time, speedup=5)
