"""Simulated football with exact labels.

`play_match` gives the movements and `contacts`. A `Shot` joins a match to a `Look` and a `Camera`, and
renders any moments of it.
"""

from pitchspot.simulation.camera import VIEWS, Camera, draw_camera
from pitchspot.simulation.look import LOOKS, Look, draw_look
from pitchspot.simulation.match import Contact, Match
from pitchspot.simulation.play import play_match
from pitchspot.simulation.render import Shot

__all__ = [
    "LOOKS",
    "VIEWS",
    "Camera",
    "Contact",
    "Look",
    "Match",
    "Shot",
    "draw_camera",
    "draw_look",
    "play_match",
]
