"""The `play` stream: the shipped spotter watches the live play, and each replay at several speeds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pitchspot.batch.schedule import score_spans
from pitchspot.families.faster_tad import speeds
from pitchspot.families.faster_tad.features import cache_folder, cached, keep
from pitchspot.families.faster_tad.sight import PACKED, SIGHT, Sight, SightReader
from pitchspot.grounding.recordings import Recording
from pitchspot.inference.local import LocalScorer
from pitchspot.inference.presets import CPU_DEFAULT
from pitchspot.inference.scorer import MakeReader
from pitchspot.possession.maps import LOOKS_A_SECOND, look_step, looks
from pitchspot.scores import LOST, Scores
from pitchspot.spans import WHOLE, Span, merge_spans, subtract_spans
from pitchspot.video import VideoReader, fit_size

LARGEST = (960, 540)  # of a replay's pictures, which are all held in memory


class Watcher:
    """It watches nothing twice: what it has seen is kept in `cache`."""

    def __init__(self, cache: Path, device: str = "auto") -> None:
        self.cache, self._scorer = cache, LocalScorer(device=device, effort=CPU_DEFAULT)
        self._scorer.readers = [SightReader]

    def see(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        """The packed `Sight` of pictures that come at the spotter's rate."""
        parts = self._scorer.score_arrays(pictures, self._scorer.rate)
        return np.concatenate([part.auxiliary[SIGHT][looks(part)] for part in parts])

    def scan(self, recording: Recording, readers: Sequence[MakeReader], span: Span = WHOLE) -> Scores:
        """Watch live play. `readers` are shown the same frames."""
        path, video = self._path(recording, "live"), recording.need_video()
        scores = score_spans(self._scorer, video, [span], CPU_DEFAULT, [SightReader, *readers])
        known, rows = self._known(recording), looks(scores)
        places = np.rint(scores.times[rows] * LOOKS_A_SECOND).astype(int)
        sight = np.pad(known["sight"], ((0, max(places.max(initial=0) + 1 - len(known["sight"]), 0)), (0, 0)))
        if len(rows):
            sight[places] = scores.auxiliary[SIGHT][rows]
        done, lost = merge_spans([*known["done"], span]), merge_spans([*known["lost"], *scores.spans(LOST)])
        keep(path, sight=sight, done=np.array(done), lost=np.array(lost))
        return scores

    def live(self, recording: Recording, wanted: range) -> np.ndarray:
        """The features of these looks."""
        span = Span(wanted.start / LOOKS_A_SECOND, wanted.stop / LOOKS_A_SECOND)
        for part in subtract_spans([span], self._known(recording)["done"]):
            self.scan(recording, [], part)
        known = self._known(recording)
        recording.note_lost(known["lost"].tolist())
        rows = known["sight"][wanted.start : wanted.stop]
        return Sight.unpacked(np.pad(rows, ((0, len(wanted) - len(rows)), (0, 0)))).features()

    def replay(self, recording: Recording, replay: Span) -> np.ndarray:
        """Its features `at_every_speed`."""
        path = self._path(recording, f"{replay.start!r}-{replay.end!r}")
        known = cached(path) or keep(path, **self._watch_replay(recording.need_video(), replay))
        recording.note_lost(known.pop("lost").tolist())
        return speeds.at_every_speed([Sight.unpacked(rows).features() for rows in known.values()])

    def _watch_replay(self, video: Path, replay: Span) -> dict[str, np.ndarray]:
        """Frames that are taken further apart undo the slow motion."""
        reader, step = VideoReader(video, fps=None, draft=True, mend=True), look_step(self._scorer.rate)
        times = [
            replay.middle + np.arange(-step * reach, step * reach + 1) / self._scorer.rate / speed
            for speed, reach in zip(speeds.GROUPS[:, 1], speeds.reaches(replay.length), strict=True)
        ]
        size = min(reader.size, fit_size(LARGEST, reader.info.aspect, 2))
        every, source = np.unique(np.concatenate(times)), None
        pictures: dict[float, np.ndarray] = {}
        for time, frame in zip(every, reader.frames_at(every), strict=True):
            if frame.source is not source or not pictures:
                source, picture = frame.source, frame.grey(size)
            pictures[time] = picture
        seen = {str(number): self.see(map(pictures.__getitem__, own)) for number, own in enumerate(times)}
        return dict(seen, lost=np.array(reader.lost))

    def _known(self, recording: Recording) -> dict[str, np.ndarray]:
        none = np.zeros(0, np.float32)
        nothing = {"sight": none.reshape(0, PACKED), "done": none, "lost": none}
        return cached(self._path(recording, "live")) or nothing

    def _path(self, recording: Recording, name: str) -> Path:
        return cache_folder(self.cache, recording.need_video(), self._scorer.fingerprint) / f"{name}.npz"
