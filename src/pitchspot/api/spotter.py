"""Spotter: models loaded on every device, ready for one video after another."""

import io
import math
import numbers
import os
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from pitchspot.api.call import SpotOptions, check_min_score, not_a_path, run_call
from pitchspot.batch.job import no_frames
from pitchspot.batch.schedule import score_spans
from pitchspot.errors import UsageError
from pitchspot.events import Events
from pitchspot.inference.hardware import chosen
from pitchspot.inference.local import LocalScorer
from pitchspot.inference.presets import Effort
from pitchspot.models.checkpoint import WeightsArgument
from pitchspot.pitch.track import PITCH
from pitchspot.pitch.view import as_homography, suits_players
from pitchspot.possession.names import Teams, parse_teams
from pitchspot.postprocess import DEFAULT_MIN_SCORE
from pitchspot.postprocess.ball import find_ball
from pitchspot.postprocess.events import events_of
from pitchspot.postprocess.stream import follow_events
from pitchspot.scores import LOST, Scores
from pitchspot.spans import WHOLE, describe_spans, span_between
from pitchspot.times import Time
from pitchspot.video import Recording, Video, as_recording

Videos = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Event(NamedTuple):
    """One row of `spot`'s table, as `Spotter.stream` yields it."""

    video_id: str
    time: float
    event: str
    score: float
    x: float = math.nan
    y: float = math.nan
    team: str = ""
    outcome: str = ""
    end_time: float = math.nan
    end_x: float = math.nan
    end_y: float = math.nan
    pitch_x: float = math.nan
    pitch_y: float = math.nan
    end_pitch_x: float = math.nan
    end_pitch_y: float = math.nan


class Spotter(LocalScorer):
    """Keeps models loaded between videos. Its methods may be called from several threads.

    `weights` are files, run folders or one ensemble file; by default the shipped pair. `device` is `auto`,
    `cpu`, `cuda` (every GPU) or a list like `cuda:0,cuda:1`. `effort` is `exact`, `thorough`, `standard` or
    `quick`; by default `standard` on a CPU and `exact` on a GPU. `exact=True` is `effort="exact"`.
    `runtime`, `precision` and `threads` override how the models run, and `decoder` forces `nvdec` or
    `software`. `decoders` holds those that have run.
    """

    def __repr__(self) -> str:
        return f"<Spotter for {', '.join(self.classes)}: effort {self.effort}, {self}>"

    def spot(
        self,
        video: Videos,
        min_score: float = DEFAULT_MIN_SCORE,
        start: Time | None = 0.0,
        end: Time | None = None,
        **options: Unpack[SpotOptions],
    ) -> pd.DataFrame:
        """The events of a video, a folder of videos or a list of them. See `pitchspot.spot`."""
        return run_call(lambda: self, video, min_score, start, end, **options)

    def stream(
        self,
        source: Video | Iterable[np.ndarray],
        fps: float | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        *,
        teams: Teams = None,
    ) -> Iterator[Event]:
        """Yield the events of `spot` with `keep_replays`, each as soon as it is final, in constant memory.

        `source` is a video's path, or an iterable of uint8 arrays at `fps` a second (by default 25): RGB of
        (height, width, 3), or grey of (height, width). Arrays are taken one at a time, so a live camera can
        supply them, and their events have the video_id `stream`.

        A pass waits for its outcome, so later events of other classes can come before it. Teams are told
        apart by the shirts that have been seen so far.
        """
        check_min_score(min_score)
        named = parse_teams(teams)
        if isinstance(source, str | os.PathLike | Recording):
            if fps is not None:
                raise UsageError("fps is for frames in memory; a file has its own")
            return self._follow(self._stream_file(as_recording(source)), min_score, named)
        if not isinstance(source, Iterable) or isinstance(source, bytes | io.IOBase):
            raise UsageError(f"cannot read video from {type(source).__name__}; give a path or arrays")
        if fps is not None and not (isinstance(fps, numbers.Real) and 1 <= fps <= 1000):
            raise UsageError(f"fps must be a number from 1 to 1000, not {fps!r}")
        return self._follow(self.score_arrays(source, float(fps or 25)), min_score, named)

    def scores(
        self,
        video: Video,
        start: Time | None = 0.0,
        end: Time | None = None,
        *,
        effort: str | None = None,
        video_id: str | None = None,
    ) -> Scores:
        """Each class's probability and position in every frame of one video with `start <= time < end`."""
        if not isinstance(video, str | os.PathLike | Recording):
            raise not_a_path(video)
        span = span_between(start, end)
        scores = score_spans(self, video, [span], chosen(Effort, effort or self.effort), self.readers)
        if not len(scores):
            raise no_frames(video, span.start)
        return scores.named(video_id or as_recording(video).path.stem)

    def events(
        self,
        scores: Scores,
        min_score: float = DEFAULT_MIN_SCORE,
        teams: Teams = None,
        receptions: bool = False,
    ) -> Events:
        """The peaks of `scores` that reach `min_score`. Their `.table` is a DataFrame like `spot`'s.

        With `receptions`, those are listed too, as the class `reception`.
        """
        check_min_score(min_score)
        return events_of(scores, min_score, self.ensemble.radii, teams, receptions)

    def ball(self, source: Video | Scores) -> pd.DataFrame:
        """The ball's track in a video, or in its scores, with the columns of `predict --ball`."""
        return find_ball(source if isinstance(source, Scores) else self.scores(source))

    def pitch(self, picture: np.ndarray) -> np.ndarray | None:
        """The 3x3 matrix from (x, y, 1), as shares of a picture, to metres on the pitch; None if in doubt.

        `picture` is uint8: RGB of (height, width, 3), or grey of (height, width). No such matrix fits a
        fisheye's picture, though its events have places.
        """
        seen, (height, width) = self.look(picture), np.shape(picture)[:2]
        view = seen[PITCH].astype(float)
        return as_homography(view) if suits_players(view, seen["players"], width / height) else None

    def _stream_file(self, video: Recording) -> Iterator[Scores]:
        lost: list[tuple[float, float]] = []
        for scores in self.score_segment(video, WHOLE, self.effort, self.readers):
            lost += [(round(start, 6), round(end, 6)) for start, end in scores.spans(LOST)]
            yield scores.named(video.path.stem)
        if lost:
            warnings.warn(f"{video}: damaged; lost {describe_spans(lost)}", stacklevel=3)

    def _follow(self, parts: Iterator[Scores], min_score: float, named: dict[str, str]) -> Iterator[Event]:
        for events in follow_events(parts, min_score, self.ensemble.radii, named):
            yield from (Event(*row[: len(Event._fields)]) for row in events.table.itertuples(index=False))


def spot(
    video: Videos,
    weights: WeightsArgument = None,
    *,
    min_score: float = DEFAULT_MIN_SCORE,
    start: Time | None = 0.0,
    end: Time | None = None,
    device: str = "auto",
    exact: bool = False,
    effort: str | None = None,
    runtime: str = "auto",
    precision: str = "auto",
    decoder: str = "auto",
    **options: Unpack[SpotOptions],
) -> pd.DataFrame:
    """The events of a video, a folder of videos or a list of them, with the columns of `pitchspot predict`.

    `weights` and the keywords from `device` to `decoder` are a `Spotter`'s, which loads the models once for
    many calls. `min_score` is the lowest score kept. `start`, `end` and `budget` are seconds, or text such as
    `12:34.5` and `20m`; a budget lowers the effort as far as it must. Events in sure replays are left out,
    and counted in `attrs["in_replays"]`; `skip_replays` leaves out likely ones too, and `keep_replays` none.
    `ball` is a CSV file for the ball's track, and `save_scores` a folder for every frame's scores.
    `progress` is True for a bar, or a function that is given the seconds of video done and those in all.
    `rotate` turns the picture clockwise, and `join` reads the files as the chapters of one recording.
    `teams` names the teams by their shirts, as `{"Rovers": "red", "United": "white"}` or as `--teams` does.

    If nothing can be read, this raises a `PitchspotError`. Otherwise each video that is refused, damaged or
    not finished gives a warning and a line in the result's `attrs["problems"]`. After an interruption, the
    same call goes on from where it was.
    """

    def load() -> Spotter:
        return Spotter(
            weights, device, exact, effort=effort, runtime=runtime, precision=precision, decoder=decoder
        )

    return run_call(load, video, min_score, start, end, **options)
