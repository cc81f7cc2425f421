import time
from contextlib import suppress
from typing import Annotated

import typer

from judge.client import AsOption, ConnectionLost, NoDaemon, SocketOption, connect, url
from judge.output import JsonFlag, print_json, refuse_watched_json
from judge.views.status import status_lines
from judge.views.style import on_terminal

PANEL = "Administration"


def command(
    watch: Annotated[bool, typer.Option("--watch", help="Show it again every second.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show the queue, the workers and the dead letters."""
    refuse_watched_json(watch, json)
    client = connect(socket, as_user)
    status = client.get(url("status"))
    if json:
        return print_json(status)
    screen = "\n".join(status_lines(status))
    if not watch:
        return print(screen)
    with suppress(KeyboardInterrupt):
        while True:
            print("\x1b[H\x1b[J" + screen if on_terminal() else screen + "\n", flush=True)
            time.sleep(1)
            try:
                screen = "\n".join(status_lines(client.get(url("status"))))
            except (NoDaemon, ConnectionLost):
                screen = "Waiting for the daemon to come back"
    return None
