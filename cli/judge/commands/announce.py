from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest.options import ContestOption, ProblemOption, chosen
from judge.output import JsonFlag, print_json
from judge.views.messages import message_text

PANEL = "Contests"


def command(
    text: Annotated[str, typer.Argument(help="The announcement, in quotes.")],
    contest: ContestOption = None,
    problem: ProblemOption = None,
    team: Annotated[str | None, typer.Option("--team", metavar="TEAM", help="Tell this team alone.")] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Tell every team something."""
    client = connect(socket, as_user)
    path = url("contests", chosen(client, contest), "messages")
    message = client.call("POST", path, {"text": text, "problem_id": problem, "team": team})
    return print_json(message) if json else print(message_text(message))
