"""What every command prints through."""

import re
import sys
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from judged.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

VERDICT_COLOURS = {
    "AC": "green",
    "WA": "red",
    "TLE": "yellow",
    "MLE": "yellow",
    "OLE": "yellow",
    "RE": "magenta",
    "CE": "cyan",
    "IE": "blue",
}

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Other people's text with its control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def refuse_watched_json(watch: bool, json: bool) -> None:
    if watch and json:
        raise InputError("--json prints one document, so it cannot go with --watch")


def exit_status(verdict: str | None) -> int:
    return 0 if verdict == "AC" else 3 if verdict == "IE" else 1


def print_json(document: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(document) + b"\n")
    sys.stdout.flush()


@cache
def console() -> "Console":
    """Rich, with markup off: a name such as `[red]` is text."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)
