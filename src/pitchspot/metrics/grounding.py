"""SoccerNet's replay grounding average-mAP, and average recall.

The official evaluator leaves out a true replay that the predictions omit. Here it counts as missed.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitchspot.errors import FormatError
from pitchspot.formats.cameras import Answer, CameraScene, Link, read_answers, read_scenes
from pitchspot.formats.games import half_id
from pitchspot.formats.pairing import pair_videos
from pitchspot.formats.soccernet import ACTION_CLASSES
from pitchspot.metrics.soccernet import WIDTHS, average_precision, trapezoid

RATE = 2  # frames a second
SEGMENT_S = 3.0  # for recall, a time stands for the segment that starts at it
RECALL_IOUS = np.arange(50, 100, 5) / 100
MOST_GUESSES = 100


class Case(NamedTuple):
    """One replay's truth, and the (time, score) pairs predicted for it."""

    truth: Link
    detections: Sequence[tuple[float, float]]


def evaluate_grounding(truth: str | Path, predictions: str | Path, metric: str) -> float:
    """`grounding-tight` or `grounding-loose` for a folder, zip or file of each."""
    return average_map(read_cases(truth, predictions), metric.removeprefix("grounding-"))


def read_cases(truth: str | Path, predictions: str | Path) -> list[Case]:
    scenes, answers = read_scenes(truth), read_answers(predictions)
    pairs = _pair_games(scenes, answers)
    if not pairs:
        raise FormatError(f"{predictions}: none of its games is in {truth}")
    cases = [
        case
        for game in scenes
        for case in pair_replays(scenes[game], answers[pairs[game]] if game in pairs else [])
    ]
    if not cases:
        raise FormatError(f"{truth}: holds no replay that is linked to an action")
    return cases


def _pair_games(ours: Mapping[str, object], theirs: Mapping[str, object]) -> dict[str, str]:
    """As for videos, names may differ in their leading folders."""
    our_games, their_games = ({half_id(game, 1): game for game in games} for games in (ours, theirs))
    return {our_games[a]: their_games[b] for a, b in pair_videos(our_games, their_games).items()}


def pair_replays(scenes: Sequence[CameraScene], answers: Iterable[Answer]) -> Iterator[Case]:
    """A case for each answer that names a true replay, and an empty one for each replay that none names."""
    replays = {key: scene for half in (1, 2) for key, scene in _scored_scenes(scenes, half).items()}
    missed = {key for key, scene in replays.items() if scene.action}
    for answer in answers:
        key = answer.half, int(answer.end)
        if key in replays and (link := replays[key].link):
            missed.discard(key)
            yield Case(link, answer.detections)
    yield from (Case(link, ()) for key in missed if (link := replays[key].link))


def _scored_scenes(scenes: Sequence[CameraScene], half: int) -> dict[tuple[int, int], CameraScene]:
    """The scenes linked into `half`, by the second at which they end, less those of no length."""
    scored: dict[tuple[int, int], CameraScene] = {}
    previous = 0
    for scene in scenes:
        if not (scene.link and scene.link.half == half and scene.link.label in ACTION_CLASSES):
            previous = scene.clock
        elif scene.clock != previous:
            scored.setdefault((half, scene.clock), scene)
    return scored


def average_map(cases: Sequence[Case], widths: str = "tight") -> float:
    """The average-mAP over the `tight` or `loose` windows."""
    ranked = [_ranked_frames(case.detections) for case in cases]
    precisions = []
    for width in WIDTHS[widths]:
        scores, hits = [], []
        for case, frames in zip(cases, ranked, strict=True):
            found = False
            for frame, score in _suppress(frames, width):
                hit = not found and abs(frame - RATE * case.truth.clock) <= width
                found |= hit
                scores.append(score)
                hits.append(hit)
        precisions.append(average_precision(scores, hits, len(cases)))
    return trapezoid(precisions)


def _ranked_frames(detections: Sequence[tuple[float, float]]) -> list[tuple[int, float]]:
    """The last detection on each frame: best first, and the earliest first among equals."""
    frames = {int(time * RATE): score for time, score in detections}
    return sorted((pair for pair in frames.items() if pair[1] >= 0), key=lambda pair: (-pair[1], pair[0]))


def _suppress(ranked: list[tuple[int, float]], width: int) -> Iterator[tuple[int, float]]:
    removed: set[int] = set()
    for frame, score in ranked:
        if frame not in removed:
            removed.update(range(frame - width, frame + width))  # lopsided, as the official range is
            yield frame, score


def average_recall(cases: Sequence[Case]) -> dict[str, float]:
    """AR@k: the share of replays found in the best k guesses, over IoUs of 0.5 to 0.95; AUC is its mean."""
    recall = np.zeros(MOST_GUESSES)
    for truth, detections in cases:
        times = [time for time, _ in sorted(detections, key=lambda pair: -pair[1])[:MOST_GUESSES]]
        errors = np.full(MOST_GUESSES, SEGMENT_S)
        errors[: len(times)] = np.abs(np.subtract(times, truth.time)).clip(max=SEGMENT_S)
        best = np.maximum.accumulate((SEGMENT_S - errors) / (SEGMENT_S + errors))
        recall += (best[:, None] >= RECALL_IOUS).mean(1) / len(cases)
    return {"AR@1": float(recall[0]), "AR@5": float(recall[4]), "AUC": float(recall.mean())}
