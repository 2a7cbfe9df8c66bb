"""The file of one video's scores: plain arrays and a JSON header, in an `.npz`."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pitchspot.errors import FormatError
from pitchspot.files import atomic, open_arrays

SCORED, SKIPPED, LOST = 0, 1, 2  # a row's state
# Version 2 has a `stride`, and no `replays`, `aspect` or `crop`; 1 also lacks `cut` and `auxiliary`.
FORMAT_VERSION = 3
SUFFIX = ".npz"
MAX_BYTES = 2 << 30  # unpacked; twelve hours of 17 classes at 60 rows a second take a quarter of this

_ARRAYS = ("probabilities", "positions", "state")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, MemoryError, TypeError, ValueError)


def write_fields(fields: Mapping[str, Any], path: str | Path) -> None:
    """`fields` are those of a Scores."""
    header = {name: value for name, value in fields.items() if name not in _ARRAYS}
    header |= {"format_version": FORMAT_VERSION, "auxiliary": list(fields["auxiliary"])}
    arrays = {name: fields[name] for name in _ARRAYS}
    arrays |= {f"auxiliary_{number}": one for number, one in enumerate(fields["auxiliary"].values())}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, header=json.dumps(header, default=np.generic.item), **arrays)


def read_fields(path: str | Path) -> dict[str, Any]:
    with open_arrays(path, MAX_BYTES) as arrays:
        fields = dict(json.loads(arrays["header"].item()))
        if (version := fields.pop("format_version")) not in range(1, FORMAT_VERSION + 1):
            raise FormatError(f"{path}: scores of format version {version}; upgrade pitchspot")
        names = enumerate(fields.get("auxiliary", ()))
        fields["auxiliary"] = {name: arrays[f"auxiliary_{number}"] for number, name in names}
        fields |= {name: arrays[name] for name in _ARRAYS}
    if (stride := fields.pop("stride", 1)) > 1:
        _fill_stride(stride, *(fields[name] for name in _ARRAYS))
    return fields


def _fill_stride(stride: int, probabilities: np.ndarray, positions: np.ndarray, state: np.ndarray) -> None:
    """Versions 1 and 2 could leave the rows between every n-th skipped, to be interpolated."""
    rows = np.flatnonzero(state != SKIPPED)
    for before, after in zip(rows[:-1].tolist(), rows[1:].tolist(), strict=True):
        if after - before <= stride and state[before] == state[after] == SCORED:
            between = slice(before, after + 1)
            probabilities[between] = np.linspace(
                probabilities[before], probabilities[after], after - before + 1
            )
            positions[before + 1 : after], state[between] = positions[before], SCORED
