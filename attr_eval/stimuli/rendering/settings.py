"""What a user can change about the rendered images."""

from pathlib import Path
from typing import Annotated, Literal, Self

from PIL import ImageColor
from pydantic import AfterValidator, Field, field_validator, model_validator

from attr_eval.errors import OptionError
from attr_eval.stimuli.labels import clean_label
from attr_eval.storage.settings import Strict, read_toml

BUILTIN_SHAPES = Path(__file__).parent.parent / "shapes"
DEFAULT_COLORS = {
    "blue": "#1f55dc",
    "brown": "#7b4a24",
    "gray": "#8a8a8a",
    "green": "#22a038",
    "orange": "#fa7d10",
    "pink": "#fb8fbe",
    "purple": "#8230b8",
    "red": "#d81a1a",
    "yellow": "#f8d818",
}


def rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = ImageColor.getrgb(color)[:3]
    return red, green, blue


def _as_hex(color: str) -> str:
    try:
        return "#" + bytes(rgb(color)).hex()
    except ValueError:
        raise ValueError(f'{color!r} is not a color; write one such as "#d81a1a"') from None


Color = Annotated[str, AfterValidator(_as_hex)]
Share = Annotated[float, Field(ge=0.02, le=1)]


class Pose(Strict):
    """Degrees. Yaw turns the front to the right, pitch shows the top, roll turns anticlockwise."""

    yaw: float = 0
    pitch: float = 0
    roll: float = 0

    def __add__(self, other: Pose) -> Pose:
        return Pose(
            yaw=self.yaw + other.yaw, pitch=self.pitch + other.pitch, roll=self.roll + other.roll
        )


class Extents(Strict):
    """The object's longer side as a share of the frame's, under `size_rule = "extent"`."""

    small: Share = 0.35
    medium: Share = 0.65
    large: Share = 0.97

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.small < self.medium < self.large:
            raise ValueError("small must be under medium, and medium under large")
        return self


class Bumps(Strict):
    height: float = Field(default=0.016, ge=0, le=0.05)  # As a share of the object's extent.
    density: float = Field(default=15, ge=2, le=60)  # Bumps along the object's extent.


class RenderSettings(Strict):
    variants: Literal["turned", "modelled"] = "turned"
    # Degrees of yaw between turned variants. The default is fitted, by benchmarks/calibrate.py.
    distance: float = Field(default=69.0, ge=1, le=90)
    colors: dict[str, Color] = Field(default=DEFAULT_COLORS, min_length=2, max_length=64)
    size_rule: Literal["extent", "pixels"] = "extent"
    extents: Extents = Extents()
    bumps: Bumps = Bumps()
    background: Color = "#ffffff"
    resolution: int = Field(default=224, ge=32, le=1024)
    pose: Pose = Pose()  # Added to each variant's own.
    shapes: Path | None = Field(default=None, exclude=True)  # A path has no place in a report.

    @field_validator("colors")
    @classmethod
    def _clean_names(cls, colors: dict[str, str]) -> dict[str, str]:
        cleaned = {clean_label(name, "color"): value for name, value in colors.items()}
        if len(cleaned) < len(colors) or "" in cleaned:
            raise ValueError("each color needs a name of its own, whatever the letter case")
        return dict(sorted(cleaned.items()))

    def shape_files(self) -> dict[str, Path]:
        """The file of each class. One in the user's folder replaces a built-in of the same name."""
        folders = [BUILTIN_SHAPES, *([self.shapes] if self.shapes else [])]
        return {
            clean_label(path.stem, "class"): path
            for folder in folders
            for path in sorted(folder.glob("*.toml"))
            if not path.name.startswith(".")
        }


def read_settings(path: Path) -> RenderSettings:
    settings = read_toml(path, RenderSettings)
    if settings.shapes is None:
        return settings
    folder = path.parent / settings.shapes
    if not folder.is_dir() or folder.samefile(path.parent):
        raise OptionError(
            f"{path} names {folder} for its shapes. Give it a folder that holds shape files "
            "alone, relative to the settings file."
        )
    return settings.model_copy(update={"shapes": folder})
