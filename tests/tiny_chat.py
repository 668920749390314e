"""Tiny chat models with random weights, and the plain way to ask one a question."""

import string

import numpy as np
import tokenizers
import torch
import transformers as hf
from PIL import Image

# Any other word takes a token for each letter.
WORDS = "What is the this object Answer with one word its name only color size red blue Red small"
SPECIAL = ["<pad>", "<end>", "<image>", "<video>", "<start>", "<stop>", "<global-img>"]
SPECIAL += ["<fake_token_around_image>", "<end_of_utterance>"]
TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:{% for part in message.content %} "
    "{{ part.text if part.type == 'text' else 'IMAGE' }}{% endfor %}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
VISION = {**LAYERS, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}
IMAGE_ID, VIDEO_ID, START_ID, STOP_ID = 2, 3, 4, 5


def _tokenizer(**named):
    pieces = [*SPECIAL, *WORDS.split(), "user", "assistant", *string.printable[:94]]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    vocabulary = {piece: row for row, piece in enumerate(pieces)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="<pad>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    backend.add_special_tokens(SPECIAL)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", extra_special_tokens=named
    )


def _text(**more):
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    tokens = {"vocab_size": 256, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    return LAYERS | heads | tokens | more


def idefics3():
    images = hf.Idefics3ImageProcessor(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    processor = hf.Idefics3Processor(images, _tokenizer(), image_seq_len=4)
    text = _text(model_type="llama")
    config = hf.Idefics3Config(
        vision_config=VISION, text_config=text, image_token_id=IMAGE_ID, pad_token_id=0
    )
    return config, processor, "<image>"


def llava():
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = hf.LlavaProcessor(images, _tokenizer(), 8, "default", num_additional_image_tokens=1)
    config = hf.LlavaConfig(vision_config=VISION, text_config=_text(), image_token_index=IMAGE_ID)
    return config, processor, "<image>"


def gemma3():
    tokenizer = _tokenizer(boi_token="<start>", eoi_token="<stop>", image_token="<image>")
    images = hf.Gemma3ImageProcessor(size={"height": 32, "width": 32})
    config = hf.Gemma3Config(
        vision_config=VISION,
        text_config=_text(sliding_window=8, layer_types=["sliding_attention", "full_attention"]),
        mm_tokens_per_image=4,
        image_token_index=IMAGE_ID,
        boi_token_index=START_ID,
        eoi_token_index=STOP_ID,
    )
    return config, hf.Gemma3Processor(images, tokenizer, image_seq_length=4), "<start>"


def qwen3_vl():
    """Its number of tokens follows an image's size, and its positions have three axes."""
    tokenizer = _tokenizer(
        image_token="<image>",
        video_token="<video>",
        vision_start_token="<start>",
        vision_end_token="<stop>",
    )
    images = hf.Qwen2VLImageProcessor(
        size={"shortest_edge": 32**2, "longest_edge": 64**2}, patch_size=8
    )
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
    vision |= {"patch_size": 8, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    config = hf.Qwen3VLConfig(
        vision_config=vision,
        text_config=_text(rope_parameters=rope),
        image_token_id=IMAGE_ID,
        video_token_id=VIDEO_ID,
        vision_start_token_id=START_ID,
        vision_end_token_id=STOP_ID,
    )
    processor = hf.Qwen3VLProcessor(images, tokenizer, hf.Qwen3VLVideoProcessor())
    return config, processor, "<start><image><stop>"


def save(family, folder, change=None):
    """The model and its processor, as saved in `folder`. `change` may edit the weights."""
    config, processor, placeholder = family()
    processor.chat_template = TEMPLATE.replace("IMAGE", placeholder)
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(config).eval().requires_grad_(False)
    for weight in model.parameters():
        if weight.ndim > 1:  # The library's are so small that the image would hardly matter.
            weight.normal_(std=weight[0].numel() ** -0.5)
    if change:
        change(model)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def noise(labels, size=(32, 32)):
    return Image.fromarray(np.random.default_rng(labels["id"]).integers(0, 256, (*size, 3), "u1"))


@torch.no_grad()
def log_probability(model, processor, image, question, answer):
    """A whole forward pass for each spelling of the answer."""
    content = [{"type": "image"}, {"type": "text", "text": question}]
    asked = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    untiled = {"do_image_splitting": False} if model.config.model_type == "idefics3" else {}
    totals = []
    for spelled in (f" {answer}", f" {answer.capitalize()}"):
        inputs = processor(text=asked + spelled, images=[image], return_tensors="pt", **untiled)
        count = len(processor.tokenizer.tokenize(spelled))
        logits = model(**inputs, logits_to_keep=count + 1).logits[0, :-1]
        tokens = inputs["input_ids"][0, -count:]
        totals.append(-torch.nn.functional.cross_entropy(logits, tokens, reduction="sum").item())
    return np.logaddexp(*totals)
