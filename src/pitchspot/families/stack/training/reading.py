"""Stacks from labelled video, as inference reads them: with mended levels, and three pictures that differ."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pitchspot.spans import describe_spans
from pitchspot.training.dataset import LabelledVideo
from pitchspot.video import VideoReader
from pitchspot.video.scaling import Box, Size

log = logging.getLogger(__name__)


class Stacks(NamedTuple):
    pictures: list[NDArray[np.uint8]]  # (N, H, W) for each view; a picture that stacks share is there once
    rows: NDArray[np.intp]  # (centres, 3): each stack's pictures
    whole: bool  # false if any is damaged


class StackReader:
    def __init__(self, video: LabelledVideo, fps: float, threads: int = 1) -> None:
        self.video = video
        self._reader = VideoReader(video.path, fps=fps, threads=threads, mend=True)
        self._reported: set[tuple[float, float]] = set()

    def read(self, centres: NDArray[np.intp], *views: tuple[Size, Box | None]) -> Stacks:
        """The stacks round these frames, which stop at the video's ends, at each size or in a box of it."""
        distinct, places = np.unique(centres.clip(0, len(self._reader.times) - 1), return_inverse=True)
        pictures: list[Sequence[NDArray[np.uint8]]] = []
        rows, known, whole = [], {}, True  # type: ignore[var-annotated]
        for frame in self._reader.frames(distinct, neighbours=True):
            for one in frame.stack:
                if one.source not in known:
                    known[one.source] = len(pictures)
                    pictures.append([one.grey(size, box) for size, box in views])
                whole &= not one.lost
            rows.append([known[one.source] for one in frame.stack])
            known = {one.source: known[one.source] for one in frame.stack}  # each holds a decoded picture
        if not whole and (new := set(self._reader.lost) - self._reported):
            self._reported |= new
            log.warning(f"{self.video.path}: damaged at {describe_spans(new)}; not training there")
        return Stacks([np.stack(view) for view in zip(*pictures, strict=True)], np.array(rows)[places], whole)
