"""`judge print`."""

from pathlib import Path
from typing import Annotated

import typer

from judge.client import chosen_contest, connect, url
from judge.options import AsOption, ContestOption, JsonFlag, SocketOption
from judge.terminal import print_json, text
from judged.schema.contests import NewPrintout, Printed
from judged.source import unmarked
from judged.words import counted

_MOST_BYTES = 1 << 20


def print_file(
    file: Annotated[Path, typer.Argument(help="A text file, or - for standard input.")],
    contest: ContestOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Print a file on the contest's printer."""
    from judge.files import read_input

    client = connect(socket, as_user)
    wanted = NewPrintout(unmarked(read_input(file, _MOST_BYTES)).decode(errors="replace"), text(file.name))
    printed = client.call(Printed, "POST", url("contests", chosen_contest(client, contest), "print"), wanted)
    return print_json(printed) if json else print(f"Sent {counted(printed.pages, 'page')} to the printer.")
