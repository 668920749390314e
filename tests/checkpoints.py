"""Writes model files in the layouts that their own projects write, with random weights."""

import argparse
import json
import sys
import types
from pathlib import Path
from unittest import mock

import torch
import torchvision
from torch import nn

SPECIAL_WORDS = ["<pad>", "<unk>", "<sos>", "<eos>"]
WORDS = (
    "a the red orange yellow green blue purple pink brown gray black white small large big little "
    "smooth apple bagel ball basket bell bird bread butterfly camera cookie fan horse pen phone "
    "pillow pumpkin rabbit ring stool toothpaste train tree tricycle"
)


def vocabulary_of(words):
    return {word: row for row, word in enumerate([*SPECIAL_WORDS, *words])}


VOCABULARY = vocabulary_of(WORDS.split())


def random_resnet(name="resnext50_32x4d", outputs=512, seed=0):
    """In evaluation mode, with batch statistics that matter. With no `outputs`, no last layer."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = torchvision.models.get_model(name, num_classes=outputs or 1)
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.running_mean.normal_(0, 0.05)
                layer.running_var.uniform_(0.8, 1.6)
    if not outputs:
        model.fc = nn.Identity()
    return model.eval()


def write_cvcl_checkpoint(
    path, backbone=None, word_rows=None, vocabulary=None, *, text_encoder="embedding"
):
    """Write what PyTorch Lightning 1.5 saves of CVCL, and return `path`.

    backbone: a torchvision model whose `fc` gives the embedding; by default a random ResNeXt-50
        with 512 outputs. `--weights cvcl=` takes only a ResNeXt-50, `--model NAME=cvcl:` any.
    word_rows: an array of (words, outputs); by default random.
    vocabulary: word to row, beginning with SPECIAL_WORDS; by default VOCABULARY.
    """
    backbone = random_resnet() if backbone is None else backbone
    vocabulary = VOCABULARY if vocabulary is None else vocabulary
    width = [layer for layer in backbone.parameters() if layer.ndim > 1][-1].shape[0]
    if word_rows is None:
        word_rows = torch.randn(len(vocabulary), width, generator=torch.Generator().manual_seed(1))
        word_rows[0] = 0
    args = argparse.Namespace(
        embedding_type="flat",
        embedding_dim=width,
        text_encoder=text_encoder,
        cnn_dino=True,
        optimizer=torch.optim.AdamW,
    )

    # The pickle must name the upstream project's classes, which are gone when it is read.
    upstream = types.ModuleType("multimodal.multimodal")

    def part(class_name, **attributes):
        made = type(class_name, (nn.Module,), {"__module__": upstream.__name__})
        setattr(upstream, class_name, made)
        module = made()
        for name, value in attributes.items():
            setattr(module, name, value)
        return module

    vision = part("VisionEncoder", args=vars(args), embedding_type="flat", model=backbone)
    rows = torch.as_tensor(word_rows, dtype=torch.float32)
    text = part(
        "TextEncoder",
        args=vars(args),
        text_encoder=text_encoder,
        embedding_type="flat",
        device=torch.device("cpu"),
        vocab=vocabulary,
        word2idx=vocabulary,
        idx2word={row: word for word, row in vocabulary.items()},
        embedding=nn.Embedding.from_pretrained(rows, freeze=False, padding_idx=0),
        lockdrop=part("LockedDropout"),
        output_dropout=nn.Dropout(0.0),
    )
    if text_encoder == "lstm":
        text.lstm = nn.LSTM(width, width)
    temperature = nn.Parameter(torch.tensor(2.66))
    whole = part(
        "MultiModalLitModel",
        vision_encoder=vision,
        text_encoder=text,
        model=part(
            "MultiModalModel",
            image_embed=vision,
            text_embed=text,
            logit_neg_log_temperature=temperature,
        ),
        language_model=part(
            "LanguageModel", text_encoder=text, output_layer=nn.Linear(width, len(vocabulary))
        ),
    )
    checkpoint = {
        "epoch": 399,
        "global_step": 1000,
        "pytorch-lightning_version": "1.5.8",
        "state_dict": whole.state_dict(),
        "callbacks": {"ModelCheckpoint{'monitor': 'val_loss'}": {"best": torch.tensor(1.0)}},
        "optimizer_states": [torch.optim.AdamW([temperature]).state_dict()],
        "lr_schedulers": [],
        "hparams_name": "kwargs",
        "hyper_parameters": {"vision_encoder": vision, "text_encoder": text, "args": args},
    }
    modules = {"multimodal": types.ModuleType("multimodal"), upstream.__name__: upstream}
    with mock.patch.dict(sys.modules, modules):
        torch.save(checkpoint, path)
    return path


def write_dino_checkpoint(path, teacher, **save_options):
    """Write what DINO's training saves. The student's weights differ from the teacher's."""
    wrapped = {f"module.backbone.{name}": tensor for name, tensor in teacher.state_dict().items()}
    wrapped["module.head.mlp.0.weight"] = torch.ones(8, 8)
    wrapped["module.head.last_layer.weight_g"] = torch.ones(8, 1)
    checkpoint = {
        "student": {name: tensor.new_zeros(1) for name, tensor in wrapped.items()},
        "teacher": wrapped,
        "optimizer": {"state": {}, "param_groups": [{"lr": 0.03}]},
        "epoch": 100,
        "args": argparse.Namespace(arch="resnext50_32x4d"),
        "dino_loss": {"center": torch.zeros(1, 8)},
    }
    torch.save(checkpoint, path, **save_options)
    return path


def write_open_clip_folder(folder, seed=0, **text_settings):
    """A tiny CLIP for 32-pixel images, as open_clip saves one for the hub."""
    import open_clip
    from safetensors.torch import save_file

    model_cfg = {
        "embed_dim": 16,
        "quick_gelu": True,
        "vision_cfg": {"image_size": 32, "layers": [1, 1, 1, 1], "width": 8, "head_width": 8},
        "text_cfg": {"context_length": 12, "width": 16, "heads": 2, "layers": 2, **text_settings},
    }
    preprocess_cfg = {"mean": [0.3, 0.5, 0.7], "std": [0.2, 0.3, 0.4], "resize_mode": "squash"}
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_cfg": model_cfg, "preprocess_cfg": preprocess_cfg}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    torch.manual_seed(seed)
    save_file(open_clip.CLIP(**model_cfg).state_dict(), folder / "open_clip_model.safetensors")
    return folder


TINY_LAYERS = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TINY_VISION = {**TINY_LAYERS, "image_size": 32, "patch_size": 16}


def write_hf_folder(folder, model, **save_options):
    """Save a transformers model for 32-pixel images, with a tokenizer of WORDS if it reads text."""
    import transformers

    model.save_pretrained(folder, **save_options)
    transformers.CLIPImageProcessor(
        size={"shortest_edge": 36}, crop_size=32, image_mean=[0.3, 0.5, 0.7]
    ).save_pretrained(folder)
    if hasattr(model.config, "text_config"):
        write_tokenizer(folder)
    return Path(folder)


def write_tokenizer(folder):
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCABULARY, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    words.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A <eos>", special_tokens=[("<eos>", VOCABULARY["<eos>"])]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    tokenizer.save_pretrained(folder)
    return tokenizer


def tiny_dual_encoder(family):
    """A random transformers model of the family "CLIP" or "Siglip"."""
    import transformers

    text = {
        **TINY_LAYERS,
        "vocab_size": len(VOCABULARY),
        "max_position_embeddings": 8,
        "bos_token_id": VOCABULARY["<sos>"],
        "eos_token_id": VOCABULARY["<eos>"],
    }
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=TINY_VISION)
    torch.manual_seed(0)
    return getattr(transformers, f"{family}Model")(config).eval()
