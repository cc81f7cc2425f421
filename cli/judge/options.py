"""The options that many commands share."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from judged.errors import InputError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
SocketOption = Annotated[
    Path | None, typer.Option("--socket", envvar="JUDGE_SOCKET", metavar="PATH", help="The daemon's socket.")
]
AsOption = Annotated[str | None, typer.Option("--as", metavar="USER", help="Act as this user; admins only.")]
ImageOption = Annotated[
    str | None,
    typer.Option(
        "--image",
        metavar="NAME",
        help="Use this image's compilers; `none` is this machine's. By default, contest.yaml's `image`.",
    ),
]
SandboxOption = Annotated[
    Literal["native", "gvisor"] | None,
    typer.Option(
        "--sandbox",
        case_sensitive=False,
        help="gvisor runs everything under gVisor too, which is safer and slower. By default, native.",
    ),
]
ContestId = Annotated[str, typer.Argument(metavar="ID", help="The contest.", show_default=False)]
ContestOption = Annotated[
    str | None, typer.Option("--contest", metavar="ID", help="Needed if more than one could be meant.")
]


def refuse_watched_json(watch: bool, json: bool) -> None:
    if watch and json:
        raise InputError("--json prints one document, so it cannot go with --watch")


def read_password(prompt: str = "Password", confirm: bool = False) -> str:
    """Reads a password from the terminal or stdin. Other users of the machine could read an argument."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=confirm, err=True))
