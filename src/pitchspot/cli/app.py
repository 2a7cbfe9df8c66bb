"""The `pitchspot` command. Command modules import heavy libraries only when they run."""

import sys
from typing import Annotated

import typer

from pitchspot import __version__
from pitchspot.cli.bench import bench
from pitchspot.cli.check import check
from pitchspot.cli.clips import clips
from pitchspot.cli.demo import demo
from pitchspot.cli.ensemble import ensemble
from pitchspot.cli.evaluate import evaluate
from pitchspot.cli.export import export
from pitchspot.cli.fit_heads import fit_heads
from pitchspot.cli.grid import grid
from pitchspot.cli.ground import ground
from pitchspot.cli.help import PlainCommand
from pitchspot.cli.mistakes import mistakes
from pitchspot.cli.pack import pack
from pitchspot.cli.predict import predict
from pitchspot.cli.report import report
from pitchspot.cli.review import review
from pitchspot.cli.simulate import simulate
from pitchspot.cli.train import train
from pitchspot.messages import run_program

app = typer.Typer(
    help="Find the moment of every pass, throw-in, challenge and shot in football video.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pitchspot {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


for command in (
    demo,
    predict,
    evaluate,
    mistakes,
    review,
    report,
    clips,
    export,
    ground,
    simulate,
    train,
    fit_heads,
    grid,
    ensemble,
    bench,
    pack,
    check,
):
    app.command(cls=PlainCommand, short_help=(command.__doc__ or "").split("\n")[0])(command)


def main() -> None:
    sys.exit(run_program(lambda: app(prog_name="pitchspot")))
