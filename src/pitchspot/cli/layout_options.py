"""The options of `pack` and `check` that describe a competition's submission."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.kaggle.choices import HELP, TimeUnit

Sample = Annotated[Path | None, typer.Option("--sample", metavar="FILE", help=HELP["sample"])]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="NAME=MEANING", help=HELP["column"])]
Classes = Annotated[list[str] | None, typer.Option("--class", metavar="OURS[=THEIRS]", help=HELP["class"])]
Unit = Annotated[TimeUnit | None, typer.Option("--time-unit", help=HELP["time-unit"])]
Fps = Annotated[float | None, typer.Option("--fps", metavar="RATE", help=HELP["fps"])]
FirstFrame = Annotated[int | None, typer.Option("--first-frame", metavar="N", help=HELP["first-frame"])]
VideoId = Annotated[str | None, typer.Option("--video-id", metavar="PATTERN", help=HELP["video-id"])]
RowId = Annotated[str | None, typer.Option("--row-id", metavar="PATTERN", help=HELP["row-id"])]
