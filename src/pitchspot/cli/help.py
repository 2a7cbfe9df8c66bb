"""A command's help, in plain words and alike on every version of typer."""

from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand

_METAVARS = {Path: "PATH", int: "N", float: "NUMBER"}


class PlainCommand(TyperCommand):
    """Shows a flag by its name alone, and a value by a word and not by its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            "[OPTIONS]",
            *(_argument(param) for param in self.params if param.param_type_name == "argument"),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        hints = get_type_hints(self.callback, include_extras=True)
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for param in self.get_params(ctx):
            if getattr(param, "hidden", False):
                continue
            hint = hints.get(param.name or "", str)
            kind = _value_type(hint)
            for info in getattr(hint, "__metadata__", ()):  # some versions drop an argument's help
                param.help = getattr(info, "help", None)  # type: ignore[attr-defined]
            is_argument = param.param_type_name == "argument"
            panel = getattr(param, "rich_help_panel", None) or ("Arguments" if is_argument else "Options")
            sections[panel].append(
                (_argument(param) if is_argument else _option(param, kind), _text(param, kind))
            )
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _value_type(hint: Any) -> type:
    """Path, for `list[Path] | None`."""
    return (
        _value_type(get_args(hint)[0]) if get_args(hint) else hint if isinstance(hint, type) else type(hint)
    )


def _argument(param: Any) -> str:
    name = (param.metavar or param.name.upper()).removesuffix("...") + ("" if param.nargs == 1 else "...")
    return name if param.required else f"[{name}]"


def _option(param: Any, kind: type) -> str:
    names = " / ".join(
        ", ".join(sorted(opts, key=lambda name: name.startswith("--")))
        for opts in (param.opts, param.secondary_opts)
        if opts
    )
    word = max(param.opts, key=len).lstrip("-").upper() if kind is str else _METAVARS.get(kind, "NAME")
    return names if param.is_flag else f"{names} {param.metavar or word}"


def _text(param: Any, kind: type) -> str:
    sentences = [getattr(param, "help", None) or ""]
    if issubclass(kind, Enum) and not all(str(choice.value) in sentences[0] for choice in kind):
        sentences.append(f"One of {', '.join(str(choice.value) for choice in kind)}.")
    shown = getattr(param, "show_default", True)
    default = shown if isinstance(shown, str) else getattr(param.default, "value", param.default)
    if param.required and param.param_type_name == "option":
        sentences.append("Required.")
    elif (
        shown
        and isinstance(default, str | int | float | Path)
        and not isinstance(default, bool)
        and default != ""
    ):
        sentences.append(f"Default: {default}.")
    return " ".join(filter(None, sentences))
