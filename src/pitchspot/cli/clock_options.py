"""The match clock's options, for `review`, `report`, `clips` and `export`."""

from typing import Annotated

import typer

FirstHalf = Annotated[
    str | None,
    typer.Option(
        metavar="TIME[-TIME]",
        help="Where in the video it starts, and ends, such as 2:10-49:30. Default: as the events say.",
    ),
]
SecondHalf = Annotated[str | None, typer.Option(metavar="TIME[-TIME]", help="As --first-half.")]
