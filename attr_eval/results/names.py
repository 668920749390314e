"""How models, tasks and numbers are written, the same in every kind of report."""

from collections.abc import Iterable, Mapping

from attr_eval.core.case import Task

MISSING = "–"
PAPER_MODELS = {
    "cvcl": "CVCL",
    "dino_infant": "DINO infant",
    "dino_imagenet": "DINO ImageNet",
    "clip": "CLIP",
    "siglip": "SigLIP",
    "resnext": "ResNeXt",
}
MODE_NAMES = {"prototype": "by prototype", "textvision": "by text"}

# Okabe and Ito's colors for the paper's models, warm for the infant-trained two. The added
# colors are light enough to show an error bar, and under simulated color blindness (Machado's
# three kinds) no two of the twelve lie closer than the closest two of the first six.
PAPER_COLORS = ("#d55e00", "#e69f00", "#56b4e9", "#0072b2", "#009e73", "#cc79a7")
ADDED_COLORS = ("#8877ee", "#aa9955", "#885577", "#bbdd88", "#666633", "#eebbbb")


def in_order(names: Iterable[str], first: Iterable[str]) -> list[str]:
    """Those among `first` in that order, then the rest by name."""
    wanted = set(names)
    leading = [name for name in first if name in wanted]
    return leading + sorted(wanted.difference(leading))


def model_name(model: str) -> str:
    return PAPER_MODELS.get(model, model)


def model_colors(models: Iterable[str]) -> dict[str, str]:
    """A color for each of the paper's models and each of `models`, in the order shown."""
    colors = dict(zip(PAPER_MODELS, PAPER_COLORS, strict=True))
    for place, model in enumerate(sorted(set(models) - set(colors))):
        lap, index = divmod(place, len(ADDED_COLORS))
        colors[model] = _paler(ADDED_COLORS[index], 0.8 * lap / (lap + 1))
    return colors


def _paler(color: str, share: float) -> str:
    channels = bytes.fromhex(color[1:])
    return "#" + bytes(round(channel + (255 - channel) * share) for channel in channels).hex()


def task_title(task: Task) -> str:
    """What is tested, such as "color by prototype", without the model and the protocol."""
    detail = f" (“{task.adjective}”)" if task.adjective else ""
    mode, layer = MODE_NAMES.get(task.mode, f"by {task.mode}"), task.layer and f" at {task.layer}"
    photos = " on photos" if task.images == "photos" else ""
    return f"{task.attribute} {mode}{detail}{photos}{layer}"


def number(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1f}"


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.1f}"


def span(bounds: tuple[float | None, float | None] | None) -> str:
    return MISSING if bounds is None else f"{number(bounds[0])}–{number(bounds[1])}"


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def with_count(verdict: str, count: int) -> str:
    """Such as "1 agrees" or "2 agree"."""
    plurals = {"agrees": "agree", "deviates": "deviate", "error": "errors"}
    return f"{count:,} {verdict if count == 1 else plurals.get(verdict, verdict)}"


def verdict_tally(counts: Mapping[str, int]) -> str:
    return ", ".join(with_count(verdict, count) for verdict, count in counts.items())
