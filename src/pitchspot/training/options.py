"""The options of `train` and `grid` as people spell them. Importing this needs no PyTorch."""

import re
from collections.abc import Sequence

from pitchspot.errors import UsageError

SMALLEST_SIDE, LARGEST_SIDE = 32, 4096


def parse_size(size: str | int | Sequence[int]) -> tuple[int, int]:
    """A width and height from `1024x576`, a pair, or the side of a square."""
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    match = re.fullmatch(r"(\d{1,4})(?:\s*[x\N{MULTIPLICATION SIGN},]\s*(\d{1,4}))?", text.strip().lower())
    width, height = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not SMALLEST_SIDE <= min(width, height) <= max(width, height) <= LARGEST_SIDE:
        raise UsageError(
            f"--size {text}: give a width and height from {SMALLEST_SIDE} to {LARGEST_SIDE}, such as 1024x576"
        )
    return width, height


def parse_classes(classes: str | Sequence[str]) -> tuple[str, ...]:
    """Class names from `pass,shot` or a list."""
    given = classes.split(",") if isinstance(classes, str) else list(map(str, classes))
    names = tuple(filter(None, map(str.strip, given)))
    folded = {name.casefold() for name in names}
    if not names or len(folded) < len(names) or folded & {"start", "end"}:
        raise UsageError(
            f"--classes {','.join(given)}: give distinct names other than start and end, such as pass,shot"
        )
    return names


def flag(name: str) -> str:
    """The command's option for a recipe's field."""
    return "--" + name.replace("_", "-")
