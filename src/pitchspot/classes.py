"""The classes of event that pitchspot knows: how each is spelt, what it means, and how near two can lie."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    PASS = auto()  # has an arrival and an outcome
    SHOT = auto()
    TOUCH = auto()  # any other contact with the ball
    CHALLENGE = auto()  # is no contact, and can come with one
    OTHER = auto()


class EventClass(NamedTuple):
    role: Role
    radius_s: float  # of a peak; it stays below the shortest real gap between two events of the class
    spellings: tuple[str, ...] = ()  # besides its key, in any case and with any spaces and hyphens


CONTACT_RADIUS_S = 0.4
ACTION_RADIUS_S = 3.0  # SoccerNet's actions are rare, and loosely timed

_ACTION = EventClass(Role.OTHER, ACTION_RADIUS_S)
_UNLISTED = EventClass(Role.OTHER, CONTACT_RADIUS_S)

CLASSES = {
    "play": EventClass(Role.PASS, CONTACT_RADIUS_S, ("plays", "pass", "passes")),
    "throwin": EventClass(Role.PASS, 1.0, ("throwins",)),
    "high pass": EventClass(Role.PASS, CONTACT_RADIUS_S, ("high passes",)),
    "cross": EventClass(Role.PASS, CONTACT_RADIUS_S, ("crosses",)),
    "free kick": EventClass(Role.PASS, 1.0, ("free kicks",)),
    "header": EventClass(Role.PASS, CONTACT_RADIUS_S, ("headers",)),
    "shot": EventClass(Role.SHOT, 1.0, ("shots",)),  # its arrival at the keeper or the net looks like another
    "reception": EventClass(Role.TOUCH, CONTACT_RADIUS_S, ("receptions", "drive")),
    "touch": EventClass(Role.TOUCH, CONTACT_RADIUS_S, ("touches",)),
    "clearance": EventClass(Role.TOUCH, ACTION_RADIUS_S, ("clearances",)),
    "challenge": EventClass(Role.CHALLENGE, 0.8, ("challenges", "player successful tackle")),
    "out": EventClass(Role.OTHER, 1.0),
    "penalty": _ACTION,
    "kick-off": _ACTION,
    "goal": _ACTION,
    "substitution": _ACTION,
    "offside": _ACTION,
    "shots on target": _ACTION,
    "shots off target": _ACTION,
    "ball out of play": _ACTION,
    "foul": _ACTION,
    "indirect free-kick": _ACTION,
    "direct free-kick": _ACTION,
    "corner": _ACTION,
    "yellow card": _ACTION,
    "red card": _ACTION,
    "yellow->red card": _ACTION._replace(spellings=("yellow-red card",)),
}


def _having(*roles: Role) -> tuple[str, ...]:
    return tuple(key for key, known in CLASSES.items() if known.role in roles)


PASSES = _having(Role.PASS)
KICKS = _having(Role.PASS, Role.SHOT)  # the classes whose player has the ball
CONTACTS = _having(Role.PASS, Role.SHOT, Role.TOUCH)


def _run_together(name: str) -> str:
    """Only a mark between letters goes: an analyst's `Pass -` and `Pass +` are classes of their own."""
    return re.sub(r"(?<=[a-z])[ _\u2010-\u2014-](?=[a-z])|\.$", "", name)


_KEY_OF = {_run_together(name): key for key, known in CLASSES.items() for name in (key, *known.spellings)}


def class_key(name: str) -> str:
    """What all spellings of a class share: `Pass` and `PASS` give `play`, and `Corner` gives `corner`."""
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return _KEY_OF.get(_run_together(folded), folded)


def spelt_as(names: Sequence[str], usual: Sequence[str]) -> tuple[str, ...]:
    """Each name as `usual` first spells its class, so that several models' classes can be blended."""
    spellings = {class_key(name): name for name in reversed(usual)}
    respelt = tuple(spellings.get(class_key(name), name) for name in names)
    return respelt if len(set(respelt)) == len(respelt) else tuple(names)  # one model may tell the two apart


def role_of(name: str) -> Role:
    return CLASSES.get(class_key(name), _UNLISTED).role


def radius_of(name: str) -> float:
    """The seconds on each side of a peak in which no other peak of its class is kept."""
    return CLASSES.get(class_key(name), _UNLISTED).radius_s
