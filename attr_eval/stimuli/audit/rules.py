"""What a set of images promises, as far as its origin and settings tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from attr_eval.errors import StimulusError, listed
from attr_eval.stimuli.design import COLORS, SIZES, TEXTURES
from attr_eval.stimuli.export import PROVENANCE
from attr_eval.stimuli.pixels import WHITE, Rgb
from attr_eval.stimuli.rendering.settings import RenderSettings, rgb
from attr_eval.stimuli.table import ImageSet
from attr_eval.storage.settings import problems


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The defaults promise nothing, which suits a user's own images."""

    background: Rgb | None = None
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # That each class must have.
    colors: Mapping[str, str] = field(default_factory=dict)  # A color's name to its #rrggbb.
    extents: Mapping[str, float] = field(default_factory=dict)
    by_bins: bool = False  # Whether sizes are the paper's bins of the share of pixels.


def rules_of(images: ImageSet) -> Rules:
    values = {"size": SIZES, "texture": TEXTURES}
    if images.origin == "paper":
        return Rules(background=WHITE, values={**values, "color": COLORS}, by_bins=True)
    if images.origin == "generated":
        return Rules(background=WHITE, values=values, by_bins=True)
    if images.origin not in {"builtin", "rendered"}:
        return Rules()
    recorded = {key: value for key, value in images.settings.items() if key != "renderer"}
    try:
        settings = RenderSettings.model_validate(recorded)
    except ValidationError as error:
        raise StimulusError(
            f"The settings in {PROVENANCE} are not render settings. Delete it to treat the "
            f"images as your own, or render them again.\n{listed(problems(error))}"
        ) from error
    return Rules(
        background=rgb(settings.background),
        values={**values, "color": tuple(settings.colors)},
        colors=settings.colors,
        extents=settings.extents.model_dump() if settings.size_rule == "extent" else {},
        by_bins=settings.size_rule == "pixels",
    )
