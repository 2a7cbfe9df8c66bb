"""Which frames go to which model, on which runtime, and how scores become events."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitchspot.inference.spotter import Spotter

__all__ = ["DEFAULT_MIN_SCORE", "Spotter"]

DEFAULT_MIN_SCORE = 0.5  # scores are calibrated, so an event above this is more likely true than not


def __getattr__(name: str) -> Any:
    if name != "Spotter":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pitchspot.inference.spotter import Spotter

    return Spotter
