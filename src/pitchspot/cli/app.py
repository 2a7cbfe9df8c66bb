"""The `pitchspot` command. Command modules import heavy libraries only when they run."""

import sys

import typer

from pitchspot.cli.bench import bench
from pitchspot.cli.check import check
from pitchspot.cli.clips import clips
from pitchspot.cli.demo import demo
from pitchspot.cli.ensemble import ensemble
from pitchspot.cli.evaluate import evaluate
from pitchspot.cli.export import export
from pitchspot.cli.grid import grid
from pitchspot.cli.ground import ground
from pitchspot.cli.pack import pack
from pitchspot.cli.predict import predict
from pitchspot.cli.review import review
from pitchspot.cli.simulate import simulate
from pitchspot.cli.train import train
from pitchspot.messages import run_program

app = typer.Typer(
    help="Find the moment of every pass, throw-in and challenge in football video.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    demo,
    predict,
    evaluate,
    review,
    clips,
    export,
    ground,
    simulate,
    train,
    grid,
    ensemble,
    bench,
    pack,
    check,
):
    app.command()(command)


def main() -> None:
    sys.exit(run_program(lambda: app(prog_name="pitchspot")))
