"""`pitchspot pack`."""

from pathlib import Path
from typing import Annotated

import typer

from pitchspot.kaggle.bundle import DFL


def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets dataset/ and kernel/.")],
    owner: Annotated[str, typer.Option(metavar="NAME", help="Your Kaggle user name.")],
    competition: Annotated[str, typer.Option(metavar="SLUG", help="The end of its address.")] = DFL,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A file, run or ensemble; may be repeated. Default: the shipped pair."
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="The uploads are NAME-bundle and NAME-submit.")] = "pitchspot",
    public: Annotated[bool, typer.Option("--public", help="Let everyone see both uploads.")] = False,
) -> None:
    """Bundle pitchspot for an offline Kaggle kernel, and print the commands that upload it."""
    from pitchspot.kaggle.pack import Upload, write_bundle

    upload = Upload(owner.lower(), competition.lower(), name.lower(), public)
    write_bundle(folder, upload, weights or ())
    print(*upload.commands(folder), sep="\n")
