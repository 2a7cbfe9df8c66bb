"""What grounding works on: a video, or a half of a SoccerNet game, which may have only features."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pitchspot.errors import PitchspotError, VideoError
from pitchspot.formats.cameras import CameraScene, Link, read_scenes
from pitchspot.formats.dataset import one_a_half
from pitchspot.formats.games import game_and_half, half_id
from pitchspot.formats.matches import hold_out
from pitchspot.spans import Span, merge_spans
from pitchspot.times import format_time
from pitchspot.video import find_videos, videos_in

END_SLACK_S = 1.0  # a replay's end may be rounded up past the end of the video by this much
LEAST_LIVE_S = 0.25
HELD_OUT_EVERY = 5


@dataclass(eq=False)
class Recording:
    video_id: str
    video: Path | None
    stem: Path  # its files of features are named like this, then `_` and the features' name
    scenes: Sequence[CameraScene] | None = None  # if it is labelled
    lost: list[Span] = field(default_factory=list)  # the damage that reading it has met

    @classmethod
    def of_video(cls, video_id: str, video: Path) -> "Recording":
        game, half = game_and_half(video.stem)
        return cls(video_id, video, video.with_name(game or str(half)))

    def __str__(self) -> str:
        return str(self.video or self.stem)

    @property
    def replays(self) -> list[Span]:
        """The labelled replay scenes."""
        scenes = [scene for scene in self.scenes or () if scene.is_replay or scene.link]
        return [Span(scene.start, scene.end) for scene in scenes if scene.end > scene.start]

    @property
    def links(self) -> list[tuple[Span, Link]]:
        """The labelled replays that show an action, each with that action."""
        scenes = [scene for scene in self.scenes or () if scene.end > scene.start >= LEAST_LIVE_S]
        return [(Span(scene.start, scene.end), scene.action) for scene in scenes if scene.action]

    def need_video(self) -> Path:
        if self.video is None:
            raise VideoError(f"{self.stem.parent}: holds no video of half {self.stem.name}")
        return self.video

    def note_lost(self, spans: Sequence[Sequence[float]]) -> None:
        self.lost = merge_spans([*self.lost, *(Span(*span) for span in spans)])

    def check(self, replay: Span, duration: float) -> None:
        """Refuse a replay that cannot be traced in a recording of this length."""
        if replay.start >= duration or replay.end > duration + END_SLACK_S:
            raise PitchspotError(
                f"{self}: the replay {replay} is outside the video, "
                f"which ends at {duration:.2f} s ({format_time(duration)})"
            )
        if replay.start < LEAST_LIVE_S:
            raise PitchspotError(f"{self}: the replay {replay} has no live play before it to search")


def half_videos(folder: Path) -> dict[str, Recording]:
    """The videos of a SoccerNet folder, by `<game>/<half>`."""
    videos = find_videos(folder) if videos_in(folder) else {}
    return {
        half_id(*game_and_half(name)): Recording.of_video(name, videos[name]) for name in one_a_half(videos)
    }


def labelled_recordings(folder: Path) -> list[Recording]:
    """Each half that a Labels-cameras.json below `folder` describes."""
    videos, recordings = half_videos(games_folder(folder)), []
    for game, scenes in read_scenes(folder).items():
        for half in sorted({scene.half for scene in scenes}):
            name = half_id(game, half)
            recordings.append(videos.get(name) or Recording(name, None, folder / name))
            recordings[-1].scenes = [scene for scene in scenes if scene.half == half]
    return recordings


def split_recordings(
    recordings: Sequence[Recording], names: Sequence[str]
) -> tuple[list[Recording], list[Recording]]:
    """Training and validation: the games or halves named, or else every fifth game."""
    _, held = hold_out([one.video_id for one in recordings], names, "--val", slice(1, None, HELD_OUT_EVERY))
    return [r for r in recordings if r.video_id not in held], [r for r in recordings if r.video_id in held]


def split_identity(training: Sequence[Recording], held_out: Sequence[Recording]) -> dict[str, object]:
    """What a run records of its split, so that it resumes on no other."""
    return {"training halves": len(training), "validation": [recording.video_id for recording in held_out]}


def games_folder(data: object) -> Path:
    if not (isinstance(data, str | os.PathLike) and Path(data).is_dir()):
        name = data if isinstance(data, str | os.PathLike) else "a table of labels"
        raise PitchspotError(f"{name}: is not a folder of SoccerNet games")
    return Path(data)
