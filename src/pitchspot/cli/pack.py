"""`pitchspot pack`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from pitchspot.cli import options
from pitchspot.kaggle.bundle import DFL
from pitchspot.kaggle.choices import Choices

log = logging.getLogger(__name__)


def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets dataset/ and kernel/.")],
    owner: Annotated[str, typer.Option(metavar="NAME", help="Your Kaggle user name.")],
    competition: Annotated[
        str | None,
        typer.Option(
            metavar="SLUG", help="The end of its address. Default: the DFL's, or none with --dataset."
        ),
    ] = None,
    datasets: Annotated[
        list[str] | None,
        typer.Option("--dataset", metavar="OWNER/SLUG", help="Attach a dataset of videos; may be repeated."),
    ] = None,
    weights: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A file, run or ensemble; may be repeated. Default: the shipped pair."
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="The uploads are NAME-bundle and NAME-submit.")] = "pitchspot",
    public: Annotated[bool, typer.Option("--public", help="Let everyone see both uploads.")] = False,
    sample: options.Sample = None,
    columns: options.Columns = None,
    classes: options.ClassNames = None,
    time_unit: options.Unit = None,
    fps: options.FrameRate = None,
    first_frame: options.FirstFrame = None,
    video_id: options.VideoPattern = None,
    row_id: options.RowPattern = None,
) -> None:
    """Bundle pitchspot for an offline Kaggle kernel, and print the commands that upload it."""
    from pitchspot.kaggle.pack import Upload, write_bundle

    attached = [*dict.fromkeys(dataset.lower() for dataset in datasets or ())]
    slug = (None if attached else DFL) if competition is None else competition.lower()
    upload = Upload(owner.lower(), slug, name.lower(), public, attached)
    choices = Choices(columns or None, classes or None, time_unit, fps, first_frame, video_id, row_id)
    write_bundle(folder, upload, weights or (), sample, choices)
    print(*upload.commands(folder), sep="\n", flush=True)
    status = f"kaggle datasets status {upload.dataset_metadata()['id']}"
    log.info(f"Run those two commands. Between them, wait until `{status}` says ready.")
