"""`pitchspot ground`."""

import tempfile
from functools import cache as remembered
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitchspot.errors import UsageError
from pitchspot.files import write_text

if TYPE_CHECKING:
    from pitchspot.grounding.recordings import Recording
    from pitchspot.grounding.tracing import FindEvent
    from pitchspot.spans import Span

LEAST_EVENT_SCORE = 0.05
PEAK_S = 0.3  # scored beyond each end of a matched span, so that a peak there is whole


def ground(
    video: Annotated[Path, typer.Argument(help="A broadcast, a folder of them, or a SoccerNet folder.")],
    replay: Annotated[
        list[str] | None,
        typer.Option(help="A replay scene, like 12:34-12:42. May be repeated. Default: find them."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv; or for SoccerNet's format a .json, .zip or folder."),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="`faster-tad`, or one that you trained. Default: match pictures.")
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option(help="With --weights: use these streams instead of the model's own.")
    ] = None,
    cache: Annotated[Path | None, typer.Option(help="With --weights: keep extracted features here.")] = None,
    spotter: Annotated[
        list[Path] | None,
        typer.Option(help="Weights that spot the event in a match. Default: the shipped pair."),
    ] = None,
    middle: Annotated[
        bool, typer.Option("--middle", help="Answer with the middle of the match, and spot nothing.")
    ] = False,
    find: Annotated[
        bool, typer.Option("--find", help="Find the replays even where Labels-cameras.json lists them.")
    ] = False,
    top: Annotated[
        int | None, typer.Option(min=1, help="Answers for each replay. Default: 1 in CSV, all for SoccerNet.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
) -> None:
    """Trace a broadcast's replays to the live moments that they show."""
    from pitchspot.grounding.spans import parse_span
    from pitchspot.grounding.tracing import Grounder, as_csv, write_soccernet

    replays = [parse_span(text) for text in replay or ()]
    if (spotter or middle) if weights else (features or cache):
        raise UsageError("--features and --cache go with --weights; --spotter and --middle go without it")
    recordings = _recordings(video, labelled=not (find or replays))
    if replays and len(recordings) > 1:
        raise UsageError(f"{video}: holds {len(recordings)} videos, and --replay is for one")
    for_soccernet = output is not None and _is_soccernet(output, recordings)

    with tempfile.TemporaryDirectory() as scratch:
        detector = None
        if weights:
            from pitchspot.families.faster_tad.detector import Detector

            detector = Detector.load(weights, cache or Path(scratch), device, features or ())
        find_event = None if middle else _event_finder(spotter, device)
        grounder = Grounder(detector, find_event, top or (None if for_soccernet else 1))
        results = grounder.ground(recordings, replays)

    if results and output is None:
        print(as_csv(results), end="")
    elif results and output:
        write_soccernet(results, output) if for_soccernet else write_text(output, as_csv(results))
    if grounder.problems:
        raise typer.Exit(1)


def _event_finder(weights: list[Path] | None, device: str) -> "FindEvent":
    """The models are loaded only once a replay has been matched."""
    from pitchspot.api.spotter import Spotter

    load = remembered(lambda: Spotter(weights, device))

    def find_event(video: Path, span: "Span") -> float | None:
        scores = load().scores(video, max(span.start - PEAK_S, 0), span.end + PEAK_S)
        found = load().events(scores, LEAST_EVENT_SCORE).table
        events = found[found["time"].between(*span)]
        return float(events["time"][events["score"].idxmax()]) if len(events) else None

    return find_event


def _recordings(path: Path, labelled: bool) -> list["Recording"]:
    from pitchspot.formats.cameras import CAMERA_LABELS
    from pitchspot.grounding.recordings import Recording, labelled_recordings
    from pitchspot.video import find_videos

    if labelled and path.is_dir() and any(path.rglob(CAMERA_LABELS)):
        return labelled_recordings(path)
    return [Recording.of_video(*named) for named in find_videos(path).items()]


def _is_soccernet(output: Path, recordings: list["Recording"]) -> bool:
    """Which format `output` asks for. Refuses, before the work, what could not be written after it."""
    from pitchspot.formats.cameras import CAMERA_LABELS, RESULTS
    from pitchspot.formats.games import game_and_half
    from pitchspot.formats.outputs import REPLAYS, check_games_output, check_output

    videos = [recording.video for recording in recordings if recording.video]
    inputs = [*videos, *(recording.stem.with_name(CAMERA_LABELS) for recording in recordings)]
    suffix = output.suffix.lower()
    games = {game_and_half(recording.video_id)[0] for recording in recordings}
    if suffix == ".csv" or (output.is_file() and suffix not in (".json", ".zip")):
        check_output(output, REPLAYS, inputs)
        return False
    if suffix not in (".json", ".zip") and suffix and not output.is_dir():
        raise UsageError(f"{output}: end the name in .csv, .json or .zip, or name a folder")
    if suffix == ".json" and len(games) > 1:
        raise UsageError(f"{output}: one JSON file holds one game, not {len(games)}; write a .zip or folder")
    check_games_output(output, RESULTS[0], games, inputs)
    return True
