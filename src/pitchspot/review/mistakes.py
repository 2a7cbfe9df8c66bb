"""A contact sheet of a model's worst mistakes: each is a strip of pictures around its moment."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pitchspot.events import Events
from pitchspot.files import atomic
from pitchspot.formats.outputs import SHEET_MARK
from pitchspot.messages import one_line
from pitchspot.metrics import Evaluator
from pitchspot.review.captions import text_plate
from pitchspot.times import format_time
from pitchspot.video import Frame, Video, VideoReader

LAGS_S = (-0.32, -0.16, 0.0, 0.16, 0.32)
TILE = (192, 144)
SHARE_OF_FRAME = 0.2  # of its longer side that a tile shows
CAPTION_ROWS = 24
MISS, FALSE_ALARM = "missed", "false"


def worst_mistakes(evaluator: Evaluator, events: Events, min_score: float, count: int) -> pd.DataFrame:
    """Up to `count` labels found most weakly, and `count` false alarms that score highest, as `mistake`.

    A miss has the score and place of the weak prediction that found it, if one did.
    """
    matches, found = evaluator.match(events), events.table
    hits = found[matches.hits].set_axis(matches.truth[matches.hits])
    labels = evaluator.labels.events.table
    scored = matches.missed | labels.index.isin(hits.index)
    misses = labels[scored].assign(score=hits["score"]).fillna({"score": 0.0, "x": hits["x"], "y": hits["y"]})
    misses = misses[misses["score"] < min_score].nsmallest(count, "score")
    false = found[matches.false_alarms & (found["score"] >= min_score)].nlargest(count, "score")
    parts = misses.assign(mistake=MISS), false.assign(mistake=FALSE_ALARM)
    return pd.concat(
        [part[["mistake", "video_id", "time", "event", "score", "x", "y"]] for part in parts],
        ignore_index=True,
    )


def write_sheet(mistakes: pd.DataFrame, videos: Mapping[str, Video], path: Path) -> None:
    """Misses run down the left, and false alarms down the right."""
    width, height = len(LAGS_S) * TILE[0] + 8, TILE[1] + CAPTION_ROWS
    mistakes = mistakes.assign(row=mistakes.groupby("mistake").cumcount())
    sheet = np.zeros((height * max(mistakes["row"] + 1, default=1), 2 * width, 3), np.uint8)
    for video_id, own in mistakes.groupby("video_id"):
        reader = VideoReader(videos[str(video_id)], colour=True)
        for one in own.itertuples():
            cell = sheet[one.row * height :, (one.mistake == FALSE_ALARM) * width :][:height, : width - 8]
            times = np.clip(one.time + np.array(LAGS_S), 0, reader.duration)
            tiles = [_tile(frame, reader.size, one.x, one.y) for frame in reader.frames_at(times)]
            cell[CAPTION_ROWS:] = np.hstack(tiles)
            text = f"{one.mistake} {one.event} {one.score:.2f}   {format_time(one.time)}   {video_id}"
            plate = text_plate(one_line(text)[:200], 14)[:CAPTION_ROWS, : cell.shape[1]]
            cell[: len(plate), : plate.shape[1]] = plate[..., None]
    (png_text := PngInfo()).add_text("Comment", SHEET_MARK)
    with atomic(path) as scratch:
        Image.fromarray(sheet).save(scratch, pnginfo=png_text, comment=SHEET_MARK, quality=95)


def _tile(frame: Frame, size: tuple[int, int], x: float, y: float) -> NDArray[np.uint8]:
    """Around the place; or the whole frame, if there is none."""
    if np.isnan(x + y):
        return frame.rgb(TILE)
    width, height = (max(round(side * TILE[0] / (SHARE_OF_FRAME * max(size))), 1) for side in size)
    return np.asarray(
        cv2.getRectSubPix(frame.rgb((width, height)), TILE, (x * width, y * height - TILE[1] / 8))
    )
