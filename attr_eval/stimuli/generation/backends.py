"""Load a pipeline, and make it draw or edit one image."""

import inspect
import sys
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from attr_eval.errors import ModelError, OptionError
from attr_eval.machine.devices import usable_devices
from attr_eval.machine.failures import explained
from attr_eval.stimuli.generation.settings import GenerationSettings, Stage

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
# What each backend's pipelines call the image to edit, and the weight of the prompt.
KEYWORDS = {
    "omnigen2": ("input_images", "text_guidance_scale"),
    "diffusers": ("image", "guidance_scale"),
}
WHAT_IT_NEEDS = "It needs attr_eval's `generate` extra, safetensors files and no code of its own."


class Generator:
    def __init__(
        self, settings: GenerationSettings, weights: Path, settings_folder: Path, accelerator: str
    ) -> None:
        self._settings = settings
        device, dtype = usable_devices(accelerator)[0], DTYPES[settings.precision]
        with explained("The generator does not load", WHAT_IT_NEEDS):
            if settings.clone:
                pipeline = _load_omnigen2(
                    settings_folder / settings.clone.expanduser(), weights, dtype
                )
            else:
                pipeline = _load_diffusers(weights, dtype)
        self._accepted = set(inspect.signature(pipeline.__call__).parameters)
        if lacking := sorted({*KEYWORDS[settings.backend], *settings.arguments} - self._accepted):
            raise ModelError(
                f"{type(pipeline).__name__} takes no {' or '.join(lacking)}. Check `arguments`, "
                "and choose a pipeline that both draws and edits, such as Flux2KleinPipeline."
            )
        with explained(
            f"The generator does not fit on {device}",
            "Give --accelerator a device with more memory.",
        ):
            self._pipeline = pipeline.to(device)
        self._pipeline.set_progress_bar_config(disable=True)

    def __call__(
        self, stage: Stage, prompt: str, seed: int, source: Image.Image | None = None
    ) -> Image.Image:
        image_keyword, guidance_keyword = KEYWORDS[self._settings.backend]
        if_accepted = {
            "negative_prompt": self._settings.negative_prompt,
            "image_guidance_scale": stage.image_guidance,
        }
        arguments = {
            **{name: value for name, value in if_accepted.items() if name in self._accepted},
            **self._settings.arguments,
            "prompt": prompt,
            "width": self._settings.canvas,
            "height": self._settings.canvas,
            "num_inference_steps": stage.steps,
            guidance_keyword: stage.guidance,
            image_keyword: [source] if source else None,
            # On the CPU, so that the noise is the same on every kind of device.
            "generator": torch.Generator().manual_seed(seed),
            "output_type": "pil",
        }
        if self._settings.backend == "omnigen2":  # Its own script's limit; the default is none.
            arguments.setdefault("max_sequence_length", 1024)
        torch.manual_seed(seed)  # OmniGen2 encodes the image to edit with the global generator.
        with explained(
            "The generator failed", "Finished images are kept: fix the cause, and run again."
        ):
            image: Image.Image = self._pipeline(**arguments).images[0]
        return image.convert("RGB")


def _load_diffusers(weights: Path, dtype: torch.dtype) -> Any:
    from diffusers import DiffusionPipeline

    return DiffusionPipeline.from_pretrained(
        str(weights), dtype=dtype, use_safetensors=True, trust_remote_code=False
    )


def _load_omnigen2(clone: Path, weights: Path, dtype: torch.dtype) -> Any:
    """Part by part: loading it whole would run the Python files that come with the weights."""
    if not (clone / "omnigen2" / "pipelines").is_dir():
        raise OptionError(
            f"{clone} is not a clone of github.com/VectorSpaceLab/OmniGen2. Set `clone` to one, "
            "relative to the settings file."
        )
    sys.path.insert(0, str(clone.absolute()))
    from diffusers import AutoencoderKL
    from omnigen2.models.transformers.transformer_omnigen2 import OmniGen2Transformer2DModel
    from omnigen2.pipelines.omnigen2.pipeline_omnigen2 import OmniGen2Pipeline
    from omnigen2.schedulers.scheduling_flow_match_euler_discrete import (
        FlowMatchEulerDiscreteScheduler,
    )
    from transformers import Qwen2_5_VLForConditionalGeneration, Qwen2_5_VLProcessor

    def network(kind: Any, name: str) -> Any:
        return kind.from_pretrained(str(weights / name), dtype=dtype, use_safetensors=True)

    return OmniGen2Pipeline(
        transformer=network(OmniGen2Transformer2DModel, "transformer"),
        vae=network(AutoencoderKL, "vae"),
        scheduler=FlowMatchEulerDiscreteScheduler.from_pretrained(str(weights / "scheduler")),
        mllm=network(Qwen2_5_VLForConditionalGeneration, "mllm"),
        processor=Qwen2_5_VLProcessor.from_pretrained(
            str(weights / "processor"), trust_remote_code=False
        ),
    )
