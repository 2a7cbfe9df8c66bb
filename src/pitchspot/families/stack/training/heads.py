"""Giving a trained stack model other classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pitchspot.families.stack.network import StackNet
from pitchspot.formats.soccernet import BALL_NAMES


def matching_rows(known: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """For each wanted class that is known, by its own name or the other dataset's, its place in `known`."""
    twins = {dfl: ball.casefold() for dfl, ball in BALL_NAMES.items()}
    twins |= {ball: dfl for dfl, ball in twins.items()}
    places = {name.casefold(): row for row, name in enumerate(known)}
    places = {twins[name]: row for name, row in places.items() if name in twins} | places
    return {name: places[name.casefold()] for name in wanted if name.casefold() in places}


def swap_head(model: StackNet, classes: Sequence[str], rows: Mapping[str, int], **changes: Any) -> StackNet:
    """A copy for `classes`, with `changes` to its config. A class in `rows` starts from that old row."""
    swapped = StackNet(replace(model.config, classes=tuple(classes), **changes))
    state = model.state_dict()
    for key, fresh in swapped.classifier.state_dict(prefix="classifier.").items():
        for row, name in enumerate(classes):
            if name in rows:
                fresh[row] = state[key][rows[name]]
        state[key] = fresh
    swapped.load_state_dict(state)
    return swapped
