"""Questions, answers and announcements: `judge ask`, `messages`, `answer` and `announce`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from judge.client import Client, chosen_contest, connect, url
from judge.options import AsOption, ContestOption, JsonFlag, SocketOption, refuse_watched_json
from judge.terminal import moment, plain, print_json, styled
from judged.contest.model import Clarification
from judged.errors import InputError, JudgeError
from judged.schema.contests import ClarificationList, NewClarification, StreamQuery

ProblemOption = Annotated[
    str | None, typer.Option("--problem", metavar="LABEL", help="The problem it is about.")
]


def ask(
    text: Annotated[str, typer.Argument(help="The question, in quotes.")],
    contest: ContestOption = None,
    problem: ProblemOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Ask the jury a question."""
    client = connect(socket, as_user)
    path = url("contests", chosen_contest(client, contest), "questions")
    question = client.call(Clarification, "POST", path, NewClarification(text=text, problem_id=problem))
    sent = f"Question {question.id} is sent; see `judge messages`."
    return print_json(question) if json else print(sent)


def messages(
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
    contest = chosen_contest(client, contest)
    if not (json or only_open):  # before the listing, so that nothing is marked as read unseen
        client.call(ClarificationList, "POST", url("contests", contest, "messages", "unread"))
    messages = client.get(ClarificationList, url("contests", contest, "messages")).messages

    def wanted(message: Clarification) -> bool:
        return not only_open or (message.kind == "question" and not message.answered)

    shown = list(filter(wanted, messages))
    if json:
        return print_json({"messages": shown})
    print("\n\n".join(map(message_text, shown)) or "No messages.", flush=True)
    last = max((message.id for message in messages), default=0)
    stream = url("contests", contest, "stream", query=StreamQuery(after=last))
    with suppress(KeyboardInterrupt):
        for message in client.follow({"message": Clarification}, stream) if watch else ():
            if message and message.id > last and wanted(message):  # a new connection repeats
                last = message.id
                print("\n" + message_text(message), flush=True)
    return None


def answer(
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
    path = url("contests", chosen_contest(client, contest), "messages")
    answer = client.call(
        Clarification, "POST", path, NewClarification(text=text, reply_to=question, everyone=everyone)
    )
    return print_json(answer) if json else print(message_text(answer))


def announce(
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
    path = url("contests", chosen_contest(client, contest), "messages")
    message = client.call(
        Clarification, "POST", path, NewClarification(text=text, problem_id=problem, team=team)
    )
    return print_json(message) if json else print(message_text(message))


def message_text(message: Clarification) -> str:
    """A heading, then the words, indented so that they cannot pass for another heading."""
    team = message.team_id
    heading = {
        "question": f"Question {message.id} from {team}" + " (open)" * (not message.answered),
        "answer": f"Answer to {team or 'everyone'}",
        "announcement": "Announcement" + f" to {team}" * bool(team),
    }[message.kind]
    about = f", about {message.problem_id}" if message.problem_id else ""
    quoted = [f"  > {line}" for line in plain(message.question or "").splitlines()]
    said = [f"  {line}" for line in plain(message.text).splitlines()]
    return "\n".join(
        [f"{styled(heading, 'bold')}{about}  {styled(moment(message.time_ms), 'dim')}", *quoted, *said]
    )


def print_unread(client: Client, contest: str) -> None:
    """Shows the jury's new messages on stderr. It never fails, since the command was about something else."""
    with suppress(InputError, JudgeError):
        for message in client.call(
            ClarificationList, "POST", url("contests", contest, "messages", "unread")
        ).messages:
            print("\n" + message_text(message), file=sys.stderr)
