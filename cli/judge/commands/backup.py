from pathlib import Path
from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json
from judge.views.columns import text
from judged.words import size

PANEL = "Administration"


def command(
    file: Annotated[Path, typer.Argument(help="Where to save it.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Save a consistent copy of a live daemon's data."""
    from judge.transfer import saving

    with saving(file) as out:
        connect(socket, as_user).download(url("backup"), out)
        written = out.tell()
    if json:
        print_json({"file": text(file), "bytes": written})
    else:
        print(f"Saved {text(file)} ({size(written >> 10)}).")
