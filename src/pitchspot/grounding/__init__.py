"""Replay grounding: from a replay to the live moment that it shows. Importing this needs no PyTorch."""

from pitchspot.grounding.replays import Broadcast, find_replays
from pitchspot.grounding.spans import Moment
from pitchspot.spans import Span

__all__ = ["Broadcast", "Moment", "Span", "find_replays"]
