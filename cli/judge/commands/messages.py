from contextlib import suppress
from typing import Annotated, Any

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest.options import ContestOption, chosen
from judge.output import JsonFlag, print_json, refuse_watched_json
from judge.views.messages import message_text

PANEL = "Contests"


def command(
    contest: ContestOption = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only the questions with no answer yet.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Stay, and show each new one.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show a contest's questions, answers and announcements."""
    refuse_watched_json(watch, json)
    client = connect(socket, as_user)
    contest = chosen(client, contest)
    if not (json or only_open):  # before the listing, so that nothing is marked as read unseen
        client.call("POST", url("contests", contest, "messages", "unread"))
    messages = client.get(url("contests", contest, "messages"))["messages"]

    def wanted(message: Any) -> bool:
        return not only_open or (message["kind"] == "question" and not message["answered"])

    shown = list(filter(wanted, messages))
    if json:
        return print_json({"messages": shown})
    print("\n\n".join(map(message_text, shown)) or "No messages.", flush=True)
    last = max((message["id"] for message in messages), default=0)
    with suppress(KeyboardInterrupt):
        for name, message in client.follow(url("contests", contest, "stream", after=last)) if watch else ():
            if name == "message" and message["id"] > last and wanted(message):  # a new connection repeats
                last = message["id"]
                print("\n" + message_text(message), flush=True)
    return None
