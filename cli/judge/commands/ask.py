from typing import Annotated

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest.options import ContestOption, ProblemOption, chosen
from judge.output import JsonFlag, print_json

PANEL = "Contests"


def command(
    text: Annotated[str, typer.Argument(help="The question, in quotes.")],
    contest: ContestOption = None,
    problem: ProblemOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Ask the jury a question."""
    client = connect(socket, as_user)
    path = url("contests", chosen(client, contest), "questions")
    question = client.call("POST", path, {"text": text, "problem_id": problem})
    sent = f"Question {question['id']} is sent; see `judge messages`."
    return print_json(question) if json else print(sent)
