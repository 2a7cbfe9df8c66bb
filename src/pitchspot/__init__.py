"""Find the moment of every pass, throw-in and challenge in football video."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitchspot.errors import PitchspotError
    from pitchspot.events import Events
    from pitchspot.inference.spotter import Spotter, spot
    from pitchspot.scores import Scores

__version__ = "0.1.0"
__all__ = ["Events", "PitchspotError", "Scores", "Spotter", "spot"]

# Each name is imported when it is first used, so that importing the package costs nothing.
_MODULES = {
    "Events": "events",
    "PitchspotError": "errors",
    "Scores": "scores",
    "Spotter": "inference.spotter",
    "spot": "inference.spotter",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
