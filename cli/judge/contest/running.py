"""Looking at a contest, changing its settings, and ending it."""

import sys
from typing import Annotated, Any

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest import options
from judge.contest.options import ContestId, settings_given
from judge.output import JsonFlag, print_json
from judge.views import contest as views
from judge.views.columns import text
from judged.errors import InputError


def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the contests."""
    listing = connect(socket, as_user).get(url("contests"))
    return print_json(listing) if json else print(views.contest_table(listing["contests"]))


def show(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Show a contest's times, rules and problems."""
    _print_contest(connect(socket, as_user).get(url("contests", contest)), json, problems=True)


def edit(
    context: typer.Context,
    contest: ContestId,
    name: options.Name = None,
    start: options.Start = None,
    duration: options.Duration = None,
    end: options.End = None,
    extend: options.Extend = None,
    freeze: options.Freeze = None,
    scoring: options.Scoring = None,
    penalty: options.Penalty = None,
    languages: options.Languages = None,
    multipliers: options.Multipliers = None,
    weights: options.Weights = None,
    feedback: options.Feedback = None,
    open_registration: options.OpenRegistration = None,
    public_scoreboard: options.PublicScoreboard = None,
    team: options.Team = None,
    extra_time: options.ExtraTime = None,
    disqualified: options.Disqualified = None,
    hidden: options.Hidden = None,
    unofficial: options.Unofficial = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Change a contest's times or rules or, with --team, one team's standing in it."""
    client, settings = connect(socket, as_user), settings_given(context.params)
    changes = {key: context.params[key] for key in ("extra_time", "disqualified", "hidden", "unofficial")}
    if team is None:
        if any(value is not None for value in changes.values()):
            raise InputError("say which team, with --team")
        return _print_contest(client.call("PATCH", url("contests", contest), settings), json)
    if settings.keys() - {"name", "end_time"}:
        raise InputError("the contest's settings cannot go with --team; use --extra-time or --end")
    edited = client.call("PATCH", url("contests", contest, "teams", team), changes | settings)
    if json:
        return print_json(edited)
    return print(views.team_line(edited, client.get(url("contests", contest))))


def thaw(
    contest: ContestId,
    undo: Annotated[bool, typer.Option("--undo", help="Freeze the standings again.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show everyone the results that the freeze held back."""
    _print_contest(connect(socket, as_user).call("POST", url("contests", contest, "thaw", undo=undo)), json)


def release(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Open the problems for practice, once the last team's time is up."""
    _print_contest(connect(socket, as_user).call("POST", url("contests", contest, "release")), json)


def accept_toolchains(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Go on with the compilers as they are now, after one has changed."""
    answer = connect(socket, as_user).call("POST", url("contests", contest, "accept-toolchains"))
    changed = ", ".join(answer["changed"]) or "none"
    return print_json(answer) if json else print(f"Changed: {changed}. Judging goes on.")


def log(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """List what admins and the jury have done in a contest."""
    answer = connect(socket, as_user).get(url("contests", contest, "log"))
    return print_json(answer) if json else print(views.log_table(answer["log"]))


def delete(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Delete a contest with its teams, submissions and messages."""
    if sys.stdin.isatty() and sys.stdout.isatty() and not json:
        typer.confirm(f"Delete {text(contest)} and all of its submissions?", abort=True)
    deleted = connect(socket, as_user).call("DELETE", url("contests", contest))
    return print_json(deleted) if json else print(views.deleted_line(deleted))


def _print_contest(contest: Any, json: bool, problems: bool = False) -> None:
    return print_json(contest) if json else print(*views.contest_lines(contest, problems), sep="\n")
