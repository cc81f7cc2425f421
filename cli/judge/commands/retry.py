from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.output import JsonFlag, print_json
from judged.errors import InputError
from judged.words import counted

PANEL = "Administration"


def command(
    id: Annotated[str | None, typer.Argument(help="A dead letter's number, from `judge status`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Queue a dead letter again, on its problem's current version."""
    if every == (id is not None):
        raise InputError("give a dead letter's number, or --all")
    path = url("dead-letters", "retry") if every else url("submissions", id, "retry")
    answer = connect(socket, as_user).call("POST", path)
    if json:
        print_json(answer)
    else:
        print(f"Queued {counted(len(answer['retried']), 'dead letter')} again.")
