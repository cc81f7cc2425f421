from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest.options import ContestOption, chosen
from judge.output import JsonFlag, print_json
from judge.views.messages import message_text

PANEL = "Contests"


def command(
    question: Annotated[int, typer.Argument(help="Its number, as `judge messages` shows it.")],
    text: Annotated[str, typer.Argument(help="The answer, in quotes.")],
    everyone: Annotated[
        bool, typer.Option("--everyone", "--all", help="Show all teams the question and the answer.")
    ] = False,
    contest: ContestOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Answer a team's question."""
    client = connect(socket, as_user)
    path = url("contests", chosen(client, contest), "messages")
    answer = client.call("POST", path, {"text": text, "reply_to": question, "everyone": everyone})
    return print_json(answer) if json else print(message_text(answer))
