"""What `review`, `clips` and `report` share: the one recording that they show."""

from pathlib import Path
from typing import Annotated

import typer

Videos = Annotated[
    list[Path], typer.Argument(metavar="VIDEO", help="The video; with --join, its chapters or their folder.")
]
Join = Annotated[bool, typer.Option("--join", help="Take the files as one recording, as predict --join did.")]
Rotate = Annotated[
    int,
    typer.Option(
        metavar="DEG", help="Turn the picture clockwise by 90, 180 or 270, as predict --rotate did."
    ),
]
