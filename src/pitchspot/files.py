"""Reading files within limits, and writing them so that nothing is lost. A failure gives one line."""

import gzip
import os
import re
import shutil
import stat
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from pitchspot.errors import FormatError, PitchspotError, UsageError

_STREAM = re.compile(r"/dev/std(in|out|err)|/(dev|proc/\w+)/fd/\d+")


@contextmanager
def reading(name: str | Path, refusal: type[PitchspotError] = FormatError) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise refusal(f"{name}: cannot be unpacked: {error}") from error
    except OSError as error:
        raise refusal(f"{name}: {error.strerror or error}") from error


@contextmanager
def writing(name: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PitchspotError(f"{name}: cannot write: {error.strerror or error}") from error


def check_replaceable(path: str | Path) -> None:
    """Raise if something is at `path` that a new file must not take the place of."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return  # nothing is there, or writing will say what is wrong
    if stat.S_ISDIR(mode):
        raise UsageError(f"{path}: is a folder; name a file")
    if not stat.S_ISREG(mode) or _STREAM.fullmatch(os.path.abspath(path)):
        raise UsageError(f"{path}: is a pipe or a device; name a plain file")
    if not mode & 0o222 or not os.access(path, os.W_OK):
        raise PitchspotError(f"{path}: cannot write: the file is read-only")


def check_folder(path: str | Path) -> None:
    """Raise unless `path` is a folder that takes new files, or could be made one."""
    place = Path(os.path.realpath(path))
    nearest = next(folder for folder in (place, *place.parents) if os.path.exists(folder))
    if not nearest.is_dir():
        raise UsageError(f"{path if nearest == place else nearest}: is a file, and a folder is needed there")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise PitchspotError(f"{path}: cannot write: the folder is read-only")


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with `path`'s suffix; it replaces `path` only if the block succeeds."""
    check_replaceable(path)
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.part{target.suffix}")
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            with suppress(OSError):  # nothing is there yet, or the drive has no modes
                shutil.copymode(target, scratch)  # a private file stays private
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_bytes(path: str | Path, data: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())


def check_unpacked(path: str | Path, entries: Iterable[ZipInfo], limit: int) -> None:
    """Raise if these entries of a zip or an .npz hold over `limit` bytes. A small file can hold very many."""
    if sum(entry.file_size for entry in entries) > limit:
        size = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
        raise FormatError(f"{path}: unpacks to more than the limit of {size}")


def open_arrays(path: str | Path, limit: int) -> Any:
    """`numpy.load` for an .npz that unpacks to `limit` bytes at most. It runs no code from the file."""
    import numpy as np

    with ZipFile(path) as archive:
        check_unpacked(path, archive.infolist(), limit)
    return np.load(path, allow_pickle=False)


def refuse_overwrite(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `output` is one of `inputs`, under any of its names."""
    if os.path.exists(output):
        for source in inputs:
            if os.path.exists(source) and os.path.samefile(output, source):
                raise UsageError(f"{output}: the output would overwrite the input {source}")
