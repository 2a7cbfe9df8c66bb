"""Simulated football with exact labels.

`simulate_match` gives the movements and `contacts`. A `Film` joins a match to a `Look` and a `Camera`, and
renders any moments of it.
"""

from pitchspot.simulation.camera import VIEWS, Camera, draw_camera
from pitchspot.simulation.look import LOOKS, Look, draw_look
from pitchspot.simulation.match import Contact, Match
from pitchspot.simulation.render import Film
from pitchspot.simulation.script import simulate_match

__all__ = [
    "LOOKS",
    "VIEWS",
    "Camera",
    "Contact",
    "Film",
    "Look",
    "Match",
    "draw_camera",
    "draw_look",
    "simulate_match",
]
