"""Contests, teams and messages as lines of text."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from judge.client import Client, url
from judge.output import plain
from judge.views.columns import counted, moment, table, text
from judge.views.style import styled
from judged.contest.times import spoken_duration, spoken_moment
from judged.errors import InputError, JudgeError

_RULES = {
    "best-submission": "scored, by the best submission",
    "best-subtasks": "scored, by the best of each subtask",
}
_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


def state(contest: Any) -> str:
    if contest["draft"]:
        return "draft"
    words = [contest["state"], *["frozen"] * contest["is_frozen"], *["released"] * contest["released"]]
    return ", ".join(words)


def contest_table(contests: list[Any]) -> str:
    rows = [
        (
            c["id"],
            text(c["name"]),
            c["start_ms"] and moment(c["start_ms"]),
            spoken_duration(c["duration_ms"]),
            state(c),
        )
        for c in contests
    ]
    return table(("Contest", "Name", "Start", "Duration", "State"), rows) if rows else "No contests yet."


def contest_lines(contest: Any, problems: bool = True) -> Iterator[str]:
    yield f"{styled(text(contest['name']), 'bold')} ({contest['id']}): {state(contest)}"
    for heading, value in _facts(contest):
        yield f"  {heading:<10} {value}"
    if problems and contest["problems"]:
        weighted = any(problem["weight"] != "1" for problem in contest["problems"])
        rows = [
            (p["label"], p["id"], text(p["name"]), *[p["weight"]] * weighted) for p in contest["problems"]
        ]
        yield "\n" + table(("", "Problem", "Title", *["Weight"] * weighted), rows)


def _facts(contest: Any) -> Iterator[tuple[str, str]]:
    start, end, now = contest["start_ms"], contest["end_ms"], contest["now_ms"]
    if start is None:
        yield "Start", f"not set; `judge contest edit {contest['id']} --start now` starts it"
        yield "Duration", spoken_duration(contest["duration_ms"])
    else:
        yield "Start", spoken_moment(start) + f" (in {spoken_duration(start - now)})" * (now < start)
        yield "End", spoken_moment(end) + f" (in {spoken_duration(end - now)})" * (start <= now < end)
    if contest["freeze_ms"]:
        yield (
            "Freeze",
            f"the last {spoken_duration(contest['freeze_ms'])}" + ", thawed" * bool(contest["thawed_ms"]),
        )
    yield (
        "Rules",
        _RULES.get(contest["scoring"], f"ICPC, {contest['penalty_ms'] / 60_000:g} minutes a rejection"),
    )
    more_time = [
        f"{language} gets {x:g} times the limit" for language, x in contest["language_multipliers"].items()
    ]
    yield "Languages", "; ".join([", ".join(contest["languages"]) or "all", *more_time])
    yield "Feedback", contest["feedback"]
    if team := contest["my_team"]:
        yield "Your team", ", ".join(filter(None, (text(team["name"]), team_notes(team))))
    elif contest["open_registration"]:
        yield "Teams", "anyone may take part"


def finding_line(level: str, subject: str, message: str) -> str:
    return f"{styled(*_MARKS[level])} {text(subject)}: {text(message)}"


def team_notes(team: Any) -> str:
    notes = [flag for flag in ("disqualified", "hidden", "unofficial") if team[flag]]
    return ", ".join(notes + [f"{spoken_duration(team['extra_ms'])} extra"] * bool(team["extra_ms"]))


def team_table(teams: list[Any]) -> str:
    rows = [
        (
            t["team"]["id"],
            text(t["team"]["name"]),
            " ".join(m["username"] for m in t["members"]),
            team_notes(t["team"]),
        )
        for t in teams
    ]
    return table(("Team", "Name", "Logins", ""), rows) if rows else "No teams yet."


def imported_lines(imported: Any) -> Iterator[str]:
    logins = imported["logins"]
    yield (
        f"{'Would add' if imported['dry_run'] else 'Added'} {counted(imported['teams_added'], 'team')}"
        f" ({imported['teams_changed']:,} changed, {imported['teams_unchanged']:,} unchanged) and"
        f" {counted(sum(login['new'] for login in logins), 'new account')} of {len(logins):,}."
    )
    yield from map(text, imported["notes"])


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
