import base64
import sys
from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, plain, print_json

PANEL = "Submissions"


def command(
    id: Annotated[str, typer.Argument(help="The submission's number.")],
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to its verdict.")] = False,
    source: Annotated[bool, typer.Option("--source", help="Print its source.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show one submission."""
    client = connect(socket, as_user)
    if source:
        stored = client.get(url("submissions", id, "source"))
        return print_json(stored) if json else _print_files(stored["files"])

    from judge.views.submission import follow, show

    submission = client.get(url("submissions", id))
    if wait and not submission["verdict"]:
        raise typer.Exit(follow(client, submission["submission_id"], json))
    raise typer.Exit(show(submission, json))


def _print_files(files: dict[str, str]) -> None:
    """Byte for byte into a file or a pipe, and as harmless text on a terminal."""
    for name, encoded in files.items():
        content = base64.b64decode(encoded)
        if len(files) > 1:
            content = f"==> {name} <==\n".encode() + content + b"\n"
        if sys.stdout.isatty():
            content = plain(content.decode(errors="replace").replace("\r\n", "\n")).encode()
        sys.stdout.buffer.write(content)
