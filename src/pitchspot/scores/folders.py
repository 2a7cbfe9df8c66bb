"""A folder of saved scores, with a file for each video."""

from pathlib import Path

from pitchspot.errors import FormatError
from pitchspot.scores.data import Scores
from pitchspot.scores.storage import SUFFIX


def files_in(folder: Path) -> dict[str, Path]:
    """By video_id. Hidden folders hold the pieces of unfinished runs."""
    below = (path.relative_to(folder) for path in sorted(folder.rglob(f"*{SUFFIX}")))
    shown = [path for path in below if not any(part.startswith(".") for part in path.parts)]
    if not shown:
        raise FormatError(f"{folder}: no saved scores there; write them with predict --save-scores")
    return {path.with_suffix("").as_posix(): folder / path for path in shown}


def load_folder(folder: str | Path) -> dict[str, Scores]:
    """Every saved Scores below a folder, by video_id."""
    found: dict[str, Scores] = {}
    for path in files_in(Path(folder)).values():
        scores = Scores.load(path)
        if found.setdefault(scores.video_id, scores) is not scores:
            raise FormatError(f"{folder}: holds two sets of scores for the video {scores.video_id}")
    return found
