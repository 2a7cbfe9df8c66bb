"""Giving a trained model other classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from pitchspot.classes import class_key


def matching_rows(known: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """For each wanted class that is known, by its own name or another spelling, its place in `known`."""
    by_key = {class_key(name): row for row, name in reversed(list(enumerate(known)))}
    by_name = {name.casefold(): row for row, name in enumerate(known)}
    rows = {name: by_name.get(name.casefold(), by_key.get(class_key(name))) for name in wanted}
    return {name: row for name, row in rows.items() if row is not None}


@torch.no_grad()
def swap_head(old: Any, new: Any, rows: Mapping[int, int]) -> None:
    """Give `new` the weights of `old`, but for its `classifier`, where `rows` maps its rows to the old."""
    state = old.state_dict()
    for key, fresh in new.classifier.state_dict(prefix="classifier.").items():
        fresh[list(rows)] = state[key][list(rows.values())].to(fresh.device)
        state[key] = fresh
    new.load_state_dict(state, strict=False)  # a layer may come or go with its output
