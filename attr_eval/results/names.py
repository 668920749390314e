"""How models, tasks and numbers are written, the same in every kind of report."""

from collections.abc import Iterable, Mapping, Sequence

from attr_eval.core.case import BY_PROTOTYPE, Task
from attr_eval.core.measurement import ACCURACY, Measurement, Quantity

type Bounds = tuple[float | None, float | None]
MISSING = "–"
PAPER_MODELS = {
    "cvcl": "CVCL",
    "dino_infant": "DINO infant",
    "dino_imagenet": "DINO ImageNet",
    "clip": "CLIP",
    "siglip": "SigLIP",
    "resnext": "ResNeXt",
}
INFANT_MODELS = ("cvcl", "dino_infant")
MODE_NAMES = {"prototype": "by prototype", "textvision": "by text", "thresholds": "threshold"}

# Okabe and Ito's colors for the paper's models, warm for the infant-trained two. The added
# colors are light enough to show an error bar, and under simulated color blindness (Machado's
# three kinds) no two of the twelve lie closer than the closest two of the first six.
PAPER_COLORS = ("#d55e00", "#e69f00", "#56b4e9", "#0072b2", "#009e73", "#cc79a7")
BASELINE_COLORS = {"pixels": "#8a8f98", "untrained": "#b8bcc4"}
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
    names = set(models)
    for place, model in enumerate(sorted(names - {*colors, *BASELINE_COLORS})):
        lap, index = divmod(place, len(ADDED_COLORS))
        colors[model] = _paler(ADDED_COLORS[index], 0.8 * lap / (lap + 1))
    return colors | {name: color for name, color in BASELINE_COLORS.items() if name in names}


def _paler(color: str, share: float) -> str:
    channels = bytes.fromhex(color[1:])
    return "#" + bytes(round(channel + (255 - channel) * share) for channel in channels).hex()


def task_title(task: Task) -> str:
    """What is tested, such as "color by prototype", without the model and the protocol."""
    return _title(task, with_mode=True, kind="")


def full_title(task: Task) -> str:
    """Tells a task from all others of its model: "color by text (released)", "hue (thresholds)"."""
    # An experiment with one way of testing leaves the mode at its default, or gives it its name.
    is_plain = task.mode in {task.experiment, BY_PROTOTYPE} and not (task.protocol or task.layer)
    return _title(task, with_mode=not is_plain, kind=task.protocol or task.experiment)


def _title(task: Task, with_mode: bool, kind: str) -> str:
    mode = f" {MODE_NAMES.get(task.mode, f'by {task.mode}')}" * with_mode
    photos, layer = " on photos" * (task.images == "photos"), task.layer and f" at {task.layer}"
    detail = ", ".join(filter(None, [task.adjective and f"“{task.adjective}”", kind]))
    return f"{task.attribute}{mode}{photos}{layer}" + (detail and f" ({detail})")


def number(value: float | None, metric: Quantity = ACCURACY) -> str:
    """A percentage has one decimal. A ratio or a kappa would be lost with so few."""
    if value is None:
        return MISSING
    if metric.unit == "%" or abs(value) >= 10:
        return f"{value:z.1f}"
    return f"{value:z.{3 if abs(value) < 2 else 2}f}"


def metric_title(metric: Quantity) -> str:
    return metric.name + (f" ({metric.unit})" if metric.unit else "")


def value_text(measured: Measurement) -> str:
    """A value at the end of what could be measured is only a limit."""
    if measured.value is None:
        return "not reached" if "reached" in measured.details else "none"
    is_limit = (
        measured.bounds == (None, measured.value) or measured.details.get("reached") == "under"
    )
    return "under " * is_limit + number(measured.value, measured.metric)


def value_with_unit(measured: Measurement) -> str:
    unit = "" if measured.value is None else measured.metric.unit
    return f"{value_text(measured)}{'' if unit.startswith(('%', '‰', '°')) else ' '}{unit}".strip()


def with_interval(measured: Measurement) -> str:
    value = value_text(measured)
    return f"{value} ({span(measured.interval, measured.metric)})" if measured.interval else value


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.1f}"


def span(bounds: Bounds | None, metric: Quantity = ACCURACY) -> str:
    low, high = bounds or (None, None)
    start, end = number(low, metric), number(high, metric)
    if low is None:
        return MISSING if high is None else f"under {end}"
    if high is None:
        return f"over {start}"
    return f"{start} to {end}" if start.startswith("-") else f"{start}–{end}"


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def listed_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def with_count(verdict: str, count: int) -> str:
    """Such as "1 agrees" or "2 agree"."""
    plurals = {"agrees": "agree", "deviates": "deviate", "error": "errors"}
    plurals["known deviation"] = "known deviations"
    return f"{count:,} {verdict if count == 1 else plurals.get(verdict, verdict)}"


def listed_verdicts(counts: Mapping[str, int]) -> str:
    return ", ".join(with_count(verdict, count) for verdict, count in counts.items())
