"""How hard to look: the rungs between every frame at full size and a small glance at a few."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scout:
    """The cheap pass: the first model alone, at a smaller size, on one frame in each `step`."""

    scale: tuple[float, float]  # of the full width and height; much below 0.8, a far-off ball is lost
    threshold: float | None = 0.08  # the score that earns a second look; with None the glance is the result
    crop: int = 224  # the side of a second look, in pixels of the full size


@dataclass(frozen=True)
class Effort:
    name: str
    grow: int = 0  # pixels added to the width and the height
    mirror: bool = False  # average the exact pass with that of the mirrored picture
    scout: Scout | None = None


EXACT = Effort("exact")
CHEAP = Effort("cheap", scout=Scout((0.875, 0.875)))
EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("mirrored", mirror=True),
        Effort("large", grow=128),
        EXACT,
        CHEAP,
        Effort("sparse", scout=Scout((0.625, 0.375), threshold=None)),
        Effort("tiny", scout=Scout((0.375, 0.25), threshold=None)),
    )
}
LADDER = ("exact", "cheap", "sparse", "tiny")  # what a budget chooses from, best first
