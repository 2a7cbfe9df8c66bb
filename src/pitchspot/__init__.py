"""Find the moment of every pass, throw-in, challenge and shot in football video."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "Event",
    "Events",
    "Labels",
    "PitchspotError",
    "Result",
    "Scores",
    "Spotter",
    "clips",
    "evaluate",
    "report",
    "spot",
    "to_kloppy",
    "train",
]

if TYPE_CHECKING:
    from pitchspot.api.spotter import Event, Spotter, spot
    from pitchspot.errors import PitchspotError
    from pitchspot.events import Events, Labels
    from pitchspot.formats.to_kloppy import to_kloppy
    from pitchspot.metrics import Result, evaluate
    from pitchspot.reporting.page import report
    from pitchspot.review.highlights import clips
    from pitchspot.scores import Scores
    from pitchspot.training.api import train
else:
    # Each name is imported when it is first used, so that importing the package costs nothing. A type checker
    # does not see this, or it would accept any name.
    _MODULES = {
        "errors": ["PitchspotError"],
        "events": ["Events", "Labels"],
        "api.spotter": ["Event", "Spotter", "spot"],
        "formats.to_kloppy": ["to_kloppy"],
        "metrics": ["Result", "evaluate"],
        "reporting.page": ["report"],
        "review.highlights": ["clips"],
        "scores": ["Scores"],
        "training.api": ["train"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
