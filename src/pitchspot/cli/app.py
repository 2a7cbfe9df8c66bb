"""The `pitchspot` command. Command modules import heavy libraries only when they run."""

import pkgutil
import sys
from typing import Annotated

import typer

from pitchspot import __version__
from pitchspot.cli.help import PlainCommand
from pitchspot.messages import run_program

# In the order of the help. Each is the function of that name in the module of that name.
COMMANDS = (
    *("demo", "predict", "evaluate", "mistakes", "review", "report", "clips", "export", "ground"),
    *("simulate", "train", "fit_heads", "grid", "ensemble", "bench", "pack", "check"),
)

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


for name in COMMANDS:
    command = pkgutil.resolve_name(f"pitchspot.cli.{name}:{name}")
    app.command(cls=PlainCommand, short_help=(command.__doc__ or "").split("\n")[0])(command)


def main() -> None:
    sys.exit(run_program(lambda: app(prog_name="pitchspot")))
