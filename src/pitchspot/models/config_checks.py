"""The checks that the spotting models' settings share. Settings come from files, so none is trusted."""

from collections.abc import Container
from typing import Any


def check_spotter(config: Any, architectures: Container[str], **ranges: tuple[int, int]) -> None:
    """Check the architecture, classes and rate, and that each field in `ranges` is a whole number in it."""
    if config.architecture not in architectures:
        raise ValueError(f"unknown architecture {config.architecture!r}")
    names = config.classes
    if not names or len(set(names)) < len(names) or not all(isinstance(n, str) and n for n in names):
        raise ValueError("classes must be distinct names")
    for name, (low, high) in ranges.items():
        value = getattr(config, name)
        if not isinstance(value, int) or not low <= value <= high:
            raise ValueError(f"{name} must be a whole number from {low} to {high}")
    if not 1 <= config.fps <= 120:
        raise ValueError("fps must be from 1 to 120")
