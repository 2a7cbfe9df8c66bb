"""What `review`, `clips` and `report` share: the one recording that they show."""

from pathlib import Path
from typing import Annotated

import typer

Videos = Annotated[
    list[Path], typer.Argument(metavar="VIDEO", help="The video; with --join, its chapters or their folder.")
]
Join = Annotated[bool, typer.Option("--join", help="Take the files as one recording, as predict --join did.")]
Rotate = Annotated[
    int | None,
    typer.Option(
        metavar="DEGREES",
        help="Turn the picture clockwise by 0, 90, 180 or 270. Default: set it upright if it is plainly not.",
    ),
]
