"""Streams of features, four a second: extracted from video on demand and cached, or from .npy files."""

import hashlib
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pitchspot.errors import FormatError, UsageError
from pitchspot.families.faster_tad.cues import CUES
from pitchspot.families.faster_tad.extractors import Extractor, Measured, Network
from pitchspot.families.faster_tad.windows import TICKS_A_SECOND
from pitchspot.families.stack.config import DEPTHS
from pitchspot.files import atomic, reading
from pitchspot.formats.shipped import shipped_folder
from pitchspot.grounding.recordings import Recording
from pitchspot.models.checkpoint import find_weights
from pitchspot.video import VideoReader

CACHE_VERSION = 3
BLOCK = 8 * TICKS_A_SECOND  # ticks that are extracted, and cached, together
FPS = 25.0
STACK_SIZE = (512, 288)
MAX_SIDE = 4096
REMEMBERED_BYTES = 2**28  # of each stream's cache are also held in memory

Features = NDArray[np.float32]


class Stream(Protocol):
    def width(self, recording: Recording) -> int: ...

    def duration(self, recording: Recording) -> float: ...

    def read(self, recording: Recording, ticks: NDArray[np.int64]) -> Features:
        """(*ticks.shape, width)."""

    def keep(self, folder: Path, number: int) -> str:
        """Put what the stream needs in `folder`, and return the name that reopens it from there."""


def open_stream(name: str, cache: Path, device: str, folder: Path | None = None) -> Stream:
    """A cue's name; `b0`, `b1` or weights, with an optional `@WxH`; or `NAME.npy`, with an optional `@RATE`.

    With a `folder`, the name is one that `Stream.keep` gave.
    """
    if name in CUES:
        return Extracted(Measured(name), cache)
    source, option = re.fullmatch(r"(.*?)(?:@([\d.xX]+))?", name, re.DOTALL).groups()  # type: ignore[union-attr]
    if source.lower().endswith(".npy"):
        if option and not (re.fullmatch(r"\d*\.?\d+", option) and float(option)):
            raise UsageError(f"{name}: give the rows a second after @, like {source}@2")
        return Stored(source, float(option) if option else 1.0 if "baidu" in source.lower() else 2.0)
    size = tuple(map(int, re.findall(r"\d+", option))) if option else STACK_SIZE
    if len(size) != 2 or not 32 <= min(size) <= max(size) <= MAX_SIDE or "." in (option or ""):
        raise UsageError(f"{name}: give a picture size from 32 to {MAX_SIDE} after @, like {source}@512x288")
    if folder:
        source = str(folder / Path(source).name)
    elif source.lower() in DEPTHS:
        source = str(shipped_folder() / f"{source.lower()}.safetensors")
    files = find_weights(source)
    if len(files) > 1:
        raise UsageError(f"{source}: holds several models; name one file, such as {files[0]}")
    return Extracted(Network(files[0], (size[0], size[1]), device), cache)


def read_streams(streams: list[Stream], recording: Recording, ticks: Any) -> Features:
    """Every stream's channels, side by side."""
    return np.concatenate([stream.read(recording, np.asarray(ticks)) for stream in streams], -1)


class Stored:
    """SoccerNet's precomputed features: `1_NAME.npy` beside the labels, with row i at the time i / rate."""

    def __init__(self, name: str, rate: float) -> None:
        self.name, self.rate = re.sub(r"^[12]_", "", Path(name).name), rate

    def __str__(self) -> str:
        return self.name

    def path(self, recording: Recording) -> Path:
        return recording.stem.with_name(f"{recording.stem.name}_{self.name}")

    def _rows(self, recording: Recording) -> NDArray:
        path = self.path(recording)
        with reading(path):
            try:
                rows = np.lib.format.open_memmap(path, "r")
            except ValueError as error:
                raise FormatError(f"{path}: is not a whole .npy file of numbers") from error
        if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "fiu":
            raise FormatError(
                f"{path}: holds {rows.dtype} of shape {rows.shape}, not (time, channels) numbers"
            )
        return rows

    def width(self, recording: Recording) -> int:
        return self._rows(recording).shape[1]

    def duration(self, recording: Recording) -> float:
        return len(self._rows(recording)) / self.rate

    def read(self, recording: Recording, ticks: NDArray[np.int64]) -> Features:
        rows = self._rows(recording)
        before, share = np.divmod(ticks * self.rate / TICKS_A_SECOND, 1)
        first, second = (rows[np.minimum(before.astype(int) + step, len(rows) - 1)] for step in (0, 1))
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            raise FormatError(f"{self.path(recording)}: holds values that are not finite")
        return (first * (1 - share[..., None]) + second * share[..., None]).astype(np.float32)

    def keep(self, folder: Path, number: int) -> str:
        return f"{self.name}@{self.rate:g}"


class Extracted:
    """An extractor's features of a video, worked out a block at a time and kept in `cache`."""

    def __init__(self, extractor: Extractor, cache: Path) -> None:
        self.extractor, self.cache = extractor, cache
        self._reader = lru_cache(4)(lambda video: VideoReader(video, extractor.size, FPS, extractor.colour))
        self._remembered = lru_cache(REMEMBERED_BYTES // (4 * BLOCK * extractor.width))(self._block)

    def __str__(self) -> str:
        return str(self.extractor)

    def width(self, recording: Recording) -> int:
        return self.extractor.width

    def duration(self, recording: Recording) -> float:
        return self._reader(recording.need_video()).duration

    def read(self, recording: Recording, ticks: NDArray[np.int64]) -> Features:
        video = recording.need_video()
        status = video.stat()
        blocks, places = np.unique(ticks // BLOCK, return_inverse=True)
        found = [self._remembered(video, status.st_size, status.st_mtime_ns, block) for block in blocks]
        recording.note_lost([span for _, lost in found for span in lost])
        return np.stack([rows for rows, _ in found])[places.reshape(ticks.shape), ticks % BLOCK]

    def keep(self, folder: Path, number: int) -> str:
        return self.extractor.keep(folder, number)

    def _block(self, video: Path, length: int, modified: int, block: int) -> tuple[Features, list]:
        """The block's features, and the spans of the video that were damaged."""
        extractor = self.extractor
        path = cache_folder(self.cache, video, extractor.digest, extractor.size) / f"{block}.npz"
        if kept := cached(path):
            return kept["features"], kept["lost"].tolist()
        reader = self._reader(video)
        clips = frames_of(block * BLOCK + np.arange(BLOCK), extractor.offsets)
        frames, places = np.unique(clips, return_inverse=True)
        features = extractor.embed(reader.read(frames), places.reshape(clips.shape))
        keep(path, features=features, lost=np.array(reader.lost))
        return features, reader.lost


def cache_folder(cache: Path, video: Path, *how: object) -> Path:
    """For what is worked out from a video as it is now. `how` tells apart the ways of doing that."""
    status = video.stat()
    source = CACHE_VERSION, *how, str(video.resolve()), status.st_size, status.st_mtime_ns
    return cache / hashlib.sha256(repr(source).encode()).hexdigest()[:24]


def cached(path: Path) -> dict[str, np.ndarray] | None:
    """The cache is disposable: what cannot be read is worked out again."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
        return dict(kept)
    return None


def keep(path: Path, **arrays: Any) -> dict[str, np.ndarray]:
    with atomic(path) as scratch:
        np.savez(scratch, **arrays)
    return arrays


def frames_of(ticks: NDArray[np.int64], offsets: Sequence[float]) -> NDArray[np.int64]:
    """(ticks, offsets) frame numbers. Halves all round up, so that every tick's frames are spaced alike."""
    return np.floor((ticks[:, None] / TICKS_A_SECOND + offsets) * FPS + 0.5 + 1e-6).astype(np.int64)
