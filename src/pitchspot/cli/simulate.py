"""`pitchspot simulate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.errors import UsageError
from pitchspot.training.options import parse_size

log = logging.getLogger(__name__)

MIXED_VIEWS = ("broadcast", "wide", "endzone", "fixed")
MAX_MATCHES = 1000  # also the distance between the match seeds of neighbouring --seed values


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    matches: Annotated[int, typer.Option(min=1, max=MAX_MATCHES, help="How many videos.")] = 2,
    seconds: Annotated[
        float | None,
        typer.Option(min=1, max=7200, help="The length of each. Default: 120, or 240 of tracks."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=10**9, help="Different seeds share no match.")] = 0,
    layout: Annotated[str, typer.Option("--format", help="dfl or soccernet.")] = "dfl",
    view: Annotated[
        str, typer.Option(help="broadcast, wide, endzone, fixed, fisheye, close, sideline or mixed.")
    ] = "mixed",
    look: Annotated[str, typer.Option(help="usual, amateur, or snow, which no model has seen.")] = "usual",
    size: Annotated[str, typer.Option(metavar="WxH", help="The picture's size.")] = "1280x720",
    fps: Annotated[float, typer.Option(min=10, max=120, help="Frames a second.")] = 25,
    replays: Annotated[bool, typer.Option(help="Cut replays into SoccerNet games.")] = True,
    ball_classes: Annotated[int, typer.Option(help="SoccerNet's ball classes: 2 or 12.")] = 2,
    tracking: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Act out the last 4 minutes of a real match's tracks.")
    ] = None,
) -> None:
    """Write simulated matches and their exact labels in a dataset's layout."""
    from tqdm import tqdm

    from pitchspot.events import Labels
    from pitchspot.formats.dfl import write_labels
    from pitchspot.simulation import LOOKS, VIEWS
    from pitchspot.simulation.dataset import film_match, write_game, write_match
    from pitchspot.simulation.reenactment import HELD_OUT_S

    for option, value, choices in (
        ("--format", layout, ("dfl", "soccernet")),
        ("--view", view, (*VIEWS, "mixed")),
        ("--look", look, LOOKS),
        ("--ball-classes", str(ball_classes), ("2", "12")),
    ):
        if value not in choices:
            raise UsageError(f"{option} {value}: choose from {', '.join(choices)}")
    pixels, seconds = parse_size(size), seconds or (HELD_OUT_S if tracking else 120)
    if tracking and seconds > HELD_OUT_S:
        raise UsageError(f"--seconds {seconds:g}: only {HELD_OUT_S:g} s of tracks are held out from training")
    if tracking and layout != "dfl":
        raise UsageError("--tracking needs --format dfl, which can leave doubtful moments unlabelled")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder}: is not an empty folder, and its contents could be overwritten")

    labels = []
    for number in tqdm(range(matches), "simulating", unit="match"):
        match_seed, name = seed * MAX_MATCHES + number, f"sim{seed}_{number:03}"
        own_view = MIXED_VIEWS[number % len(MIXED_VIEWS)] if view == "mixed" else view
        if layout == "soccernet" and view == "mixed":
            own_view = "broadcast"  # SoccerNet has no way to leave events outside the picture unlabelled
        film = film_match(match_seed, seconds, pixels, own_view, look, tracking)
        if layout == "soccernet":
            write_game(folder, f"simulated/season/{name}", film, match_seed, replays, ball_classes == 2, fps)
        else:
            labels.append(write_match(folder / "train" / f"{name}.mp4", film, fps))
            write_labels(Labels.concat(labels), folder / "train.csv")
    log.info(f"wrote {matches} x {seconds:g} s of simulated football to {folder}")
