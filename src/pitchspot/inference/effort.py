"""How hard to look: the rungs between every frame at full size and a small glance at a few."""

from dataclasses import dataclass

from pitchspot.models.stack_config import CELL, StackConfig

WIDESCREEN = 16 / 9
MAX_WIDTH = 3072


@dataclass(frozen=True)
class Scout:
    """The cheap pass: the first model alone, at a smaller size, on one frame in each `step`."""

    scale: tuple[float, float]  # of the full width and height
    threshold: float = 0.03  # the score that earns a second look
    looks_per_s: float = 2.0  # the most second looks, on average; with none, the cheap pass is the result
    crop: int = 224  # the side of a second look, in pixels of the full size


@dataclass(frozen=True)
class Effort:
    name: str
    grow: int = 0  # pixels added to the width and the height
    mirror: bool = False  # average with the mirrored picture's scores
    scout: Scout | None = None


EXACT = Effort("exact")
CHEAP = Effort("cheap", scout=Scout((0.875, 0.5)))
EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("mirrored", mirror=True),
        Effort("large", grow=128),
        EXACT,
        CHEAP,
        Effort("sparse", scout=Scout((0.625, 0.375), looks_per_s=0)),
    )
}
LADDER = ("exact", "cheap", "sparse")  # what a budget chooses from, best first


def frame_size(config: StackConfig, aspect: float, grow: int = 0) -> tuple[int, int]:
    """The width and height at which a model sees a video whose upright width over height is `aspect`.

    Models know pixels from square to the squeeze that takes 16:9 to their own size. The width gives way to
    stay in that range, so portrait video is not stretched and a panorama is not crushed.
    """
    width, height = config.width + grow, config.height + grow
    square, squeezed = height * aspect, width * aspect / WIDESCREEN
    wanted = sorted([square, width, squeezed])[1]
    return (width if abs(wanted - width) < CELL else whole_cells(min(wanted, max(MAX_WIDTH, width)))), height


def whole_cells(pixels: float) -> int:
    return max(1, round(pixels / CELL)) * CELL
