"""The options that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from pitchspot.inference import hardware
from pitchspot.kaggle.choices import HELP, TimeUnit
from pitchspot.machine import DecoderChoice
from pitchspot.postprocess import DEFAULT_MIN_SCORE


def taken_by(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that `function` takes, under the same names."""
    return {name: given[name] for name in inspect.signature(function).parameters if name in given}


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Open = Annotated[bool, typer.Option("--open", help="Open the result in the browser.")]

# The models, and what runs them.
Weights = Annotated[
    list[Path] | None,
    typer.Option(help="shipped (default), e2e-spot, ensemble; or your own file, run's folder or .json."),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda (every GPU), mps, or a list like cuda:0,cuda:1.")]
Runtime = Annotated[hardware.Runtime, typer.Option(case_sensitive=False, help="What runs the models.")]
Precision = Annotated[hardware.Precision, typer.Option(case_sensitive=False, help="The models' arithmetic.")]
Decoder = Annotated[
    DecoderChoice, typer.Option(case_sensitive=False, help="What decodes the video on an NVIDIA GPU.")
]

# One recording.
Videos = Annotated[
    list[Path], typer.Argument(metavar="VIDEO", help="The video; with --join, its chapters or their folder.")
]
Join = Annotated[bool, typer.Option("--join", help="Read the files as the chapters of one recording.")]
Rotate = Annotated[
    int | None,
    typer.Option(
        metavar="DEGREES",
        help="Turn the picture clockwise by 0, 90, 180 or 270. Default: set it upright if it is plainly not.",
    ),
]
FirstHalf = Annotated[
    str | None,
    typer.Option(
        metavar="TIME[-TIME]",
        help="Where in the video it starts, and ends, such as 2:10-49:30. Default: as the events say.",
    ),
]
SecondHalf = Annotated[str | None, typer.Option(metavar="TIME[-TIME]", help="As --first-half.")]

# Events, and which of them are meant.
EventsFile = Annotated[
    Path,
    typer.Argument(help="Predictions or labels: CSV, SoccerNet JSON or Sportscode XML. Or saved scores."),
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--classes", "--class", metavar="NAMES", help="Only these classes, such as pass,throw-in."),
]
Teams = Annotated[list[str] | None, typer.Option("--team", metavar="NAME", help="Only this team's events.")]
Outcomes = Annotated[
    list[str] | None,
    typer.Option("--outcome", metavar="NAME", help="Only the passes that were lost, or complete."),
]
MinScore = Annotated[
    float | None,
    typer.Option(
        metavar="SCORE",
        help=f"Only events with at least this score. From saved scores, {DEFAULT_MIN_SCORE} by default.",
    ),
]
VideoId = Annotated[
    str | None, typer.Option(metavar="ID", help="Which of the file's videos to take the events of.")
]
Fps = Annotated[
    float | None, typer.Option(metavar="RATE", help="The frame rate, for a file that has only frame numbers.")
]
TeamNames = Annotated[
    str | None,
    typer.Option(
        "--teams",
        metavar="NAME=COLOUR,...",
        help="Name the teams by their shirts, such as Rovers=red,United=white. Default: the colours.",
    ),
]

# A competition's submission.
Sample = Annotated[Path | None, typer.Option("--sample", metavar="FILE", help=HELP["sample"])]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="NAME=MEANING", help=HELP["column"])]
ClassNames = Annotated[list[str] | None, typer.Option("--class", metavar="OURS[=THEIRS]", help=HELP["class"])]
Unit = Annotated[TimeUnit | None, typer.Option("--time-unit", help=HELP["time-unit"])]
FrameRate = Annotated[float | None, typer.Option("--fps", metavar="RATE", help=HELP["fps"])]
FirstFrame = Annotated[int | None, typer.Option("--first-frame", metavar="N", help=HELP["first-frame"])]
VideoPattern = Annotated[str | None, typer.Option("--video-id", metavar="PATTERN", help=HELP["video-id"])]
RowPattern = Annotated[str | None, typer.Option("--row-id", metavar="PATTERN", help=HELP["row-id"])]
