"""The `pitchspot` command. Command modules import heavy libraries only when they run."""

import importlib
import importlib.util
import sys

import typer

from pitchspot.errors import PitchspotError, UsageError

COMMANDS = "demo predict evaluate review clips export ground simulate train grid ensemble bench pack".split()

app = typer.Typer(
    help="Find the moment of every pass, throw-in and challenge in football video.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for name in COMMANDS:
    if importlib.util.find_spec(f"pitchspot.cli.{name}"):
        app.command(name)(getattr(importlib.import_module(f"pitchspot.cli.{name}"), name))


def main() -> None:
    try:
        app(prog_name="pitchspot")
    except PitchspotError as error:
        print(f"pitchspot: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
