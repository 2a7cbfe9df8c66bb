"""Writing files so that nothing is lost."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pitchspot.errors import PitchspotError, UsageError


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with `path`'s suffix; it replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.part{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PitchspotError(f"{path}: cannot write: {error.strerror or error}") from error


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def refuse_overwrite(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `output` is one of `inputs`, under any of its names."""
    if os.path.exists(output):
        for source in inputs:
            if os.path.exists(source) and os.path.samefile(output, source):
                raise UsageError(f"{output}: the output would overwrite the input {source}")
