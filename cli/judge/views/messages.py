"""A contest's questions, answers and announcements."""

import sys
from contextlib import suppress
from typing import Any

from judge.client import Client, url
from judge.output import plain
from judge.views.columns import moment
from judge.views.style import styled
from judged.errors import InputError, JudgeError


def message_text(message: Any) -> str:
    """Its words are indented, so that they cannot pass for another message's heading."""
    team = message["team_id"]
    heading = {
        "question": f"Question {message['id']} from {team}" + " (open)" * (not message["answered"]),
        "answer": f"Answer to {team or 'everyone'}",
        "announcement": "Announcement" + f" to {team}" * bool(team),
    }[message["kind"]]
    about = f", about {message['problem_id']}" if message["problem_id"] else ""
    quoted = [f"  > {line}" for line in plain(message["question"] or "").splitlines()]
    said = [f"  {line}" for line in plain(message["text"]).splitlines()]
    return "\n".join(
        [f"{styled(heading, 'bold')}{about}  {styled(moment(message['time_ms']), 'dim')}", *quoted, *said]
    )


def print_unread(client: Client, contest: str) -> None:
    """On stderr, after a command that was about something else, and whose outcome it must not change."""
    with suppress(InputError, JudgeError):
        for message in client.call("POST", url("contests", contest, "messages", "unread"))["messages"]:
            print("\n" + message_text(message), file=sys.stderr)
