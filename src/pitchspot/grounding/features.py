"""Streams of features, four a second: from a model, extracted on demand and cached, or from .npy files."""

import hashlib
import re
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from pitchspot.errors import FormatError, UsageError, WeightsError
from pitchspot.files import atomic
from pitchspot.formats.text import reading
from pitchspot.grounding.recordings import Recording
from pitchspot.grounding.windows import TICKS_A_SECOND
from pitchspot.inference.torch_device import precision
from pitchspot.models.checkpoint import find_weights, load_model, shipped_folder
from pitchspot.models.stack_config import DEPTHS, FEATURE_WIDTH
from pitchspot.video import VideoReader

CACHE_VERSION = 1
BLOCK = 8 * TICKS_A_SECOND  # ticks that are extracted, and cached, together
FPS = 25.0
STACK_SIZE = (512, 288)
MAX_SIDE = 4096
SWIN_BATCH = 4

Features = NDArray[np.float32]


class Stream(Protocol):
    def width(self, recording: Recording) -> int: ...

    def duration(self, recording: Recording) -> float: ...

    def read(self, recording: Recording, ticks: NDArray[np.int64]) -> Features:
        """(*ticks.shape, width)."""

    def keep(self, folder: Path, number: int) -> str:
        """Put what the stream needs in `folder`, and return the name that reopens it from there."""


def open_stream(name: str, cache: Path, device: str, folder: Path | None = None) -> Stream:
    """`b0`, `b1` or weights, with an optional `@WxH`; or `NAME.npy`, with an optional `@RATE`.

    With a `folder`, the name is one that `Stream.keep` gave.
    """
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
    return Extracted(files[0], (size[0], size[1]), cache, device)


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
    """A Swin's pooled vector, or a spotter's backbone pooled over the picture and round the ball."""

    def __init__(self, weights: Path, size: tuple[int, int], cache: Path, device: str) -> None:
        self.weights, self.cache, self.device = weights, cache, torch.device(device)
        self.model = load_model(weights).to(self.device)
        if self.model.family not in ("swin", "stack"):
            raise WeightsError(
                f"{weights}: a {self.model.family} model gives no features; use Swin, b0 or b1"
            )
        self.is_swin, config = self.model.family == "swin", self.model.config
        self.size = (config.size, config.size) if self.is_swin else size
        self.offsets = np.array(config.offsets) if self.is_swin else np.arange(-1, 2) / config.fps
        self.digest = hashlib.sha256(weights.read_bytes()).hexdigest()
        self._reader = lru_cache(4)(lambda video: VideoReader(video, self.size, FPS, colour=self.is_swin))

    def __str__(self) -> str:
        return str(self.weights)

    def width(self, recording: Recording) -> int:
        return self.model.config.feature_width if self.is_swin else 2 * FEATURE_WIDTH

    def duration(self, recording: Recording) -> float:
        return self._reader(recording.need_video()).duration

    def read(self, recording: Recording, ticks: NDArray[np.int64]) -> Features:
        blocks, places = np.unique(ticks // BLOCK, return_inverse=True)
        rows = np.stack([self._block(recording, block) for block in blocks])
        return rows[places.reshape(ticks.shape), ticks % BLOCK]

    def keep(self, folder: Path, number: int) -> str:
        # Named by its contents, so that a run cannot be resumed on features from other weights.
        name = f"{number}-{self.digest[:12]}.safetensors"
        with atomic(folder / name) as scratch:
            scratch.write_bytes(self.weights.read_bytes())
        return name if self.is_swin else f"{name}@{self.size[0]}x{self.size[1]}"

    def _block(self, recording: Recording, block: int) -> Features:
        video = recording.need_video()
        status = video.stat()
        source = (
            CACHE_VERSION,
            self.digest,
            self.size,
            str(video.resolve()),
            status.st_size,
            status.st_mtime_ns,
        )
        path = self.cache / hashlib.sha256(repr(source).encode()).hexdigest()[:24] / f"{block}.npz"
        # The cache is disposable: what cannot be read is extracted again.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
            recording.note_lost(kept["lost"].tolist())
            return kept["features"]
        reader = self._reader(video)
        times = (block * BLOCK + np.arange(BLOCK))[:, None] / TICKS_A_SECOND + self.offsets
        frames, places = np.unique(np.rint(times * FPS).astype(int), return_inverse=True)
        pictures, clips = torch.from_numpy(reader.read(frames)), torch.from_numpy(places.reshape(times.shape))
        parts = clips.split(SWIN_BATCH if self.is_swin else BLOCK // 4)
        features = torch.cat([self._embed(pictures[part].to(self.device)) for part in parts]).numpy()
        recording.note_lost(reader.lost)
        with atomic(path) as scratch:
            np.savez(scratch, features=features, lost=np.array(reader.lost))
        return features

    @torch.no_grad()
    def _embed(self, clips: torch.Tensor) -> torch.Tensor:
        dtype = precision(self.device)
        with torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32):
            if self.is_swin:
                return self.model.features(clips).float().cpu()
            maps = self.model.features(clips.contiguous(memory_format=torch.channels_last))
            ball = self.model.ball(maps)[:, :1].float().flatten(2).softmax(2)
        cells = maps.float().flatten(2)
        return torch.cat([cells.mean(2), (cells * ball).sum(2)], 1).cpu()
