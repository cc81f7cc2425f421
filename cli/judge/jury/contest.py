"""`judge contest`: the table of its subcommands, and those that act on a contest as a whole."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import asdict, replace

from judge.client import connect, url
from judge.images import with_image_sent
from judge.jury import export, problems, staff, teams
from judge.jury.problems import TryOut
from judge.jury.settings import setting_flags
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json, text
from judge.views import contest as views
from judge.views.contest import created_lines
from judged.contest.model import Team
from judged.errors import InputError
from judged.schema.contests import (
    AcceptedToolchains,
    ContestList,
    ContestLog,
    ContestView,
    DeletedContest,
    NewContest,
    ThawQuery,
)
from judged.schema.teams import TeamEdit

_of_team = partial(typer.Option, rich_help_panel="One team", show_default=False)
# A flag also replaces the file's other way of saying the same.
_SAID_BY = {"end_time": "duration", "duration": "end_time", "scoring": "scoreboard_type"}


@setting_flags("create")
def create(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The problems, with or without a contest.yaml.")
    ],
    settings: dict[str, Any],
    try_out: TryOut = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a folder of problems as a contest, and try it out. Flags win over contest.yaml."""
    from judge.jury.trial import Trial, loaded
    from judged.contest.folder import read_folder
    from judged.packages import find

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    folder = folder.resolve()
    found = read_folder(folder, find(folder), time.time_ns() // 1_000_000)
    problems = [(listed, loaded(listed.path)) for listed in found.problems]
    scored = any(package.problem.scored or listed.problem.weight != "1" for listed, package in problems)
    contest_id, settings = _draft(folder, found.settings, settings, scored)

    client = connect(socket, as_user)
    listed_problems = tuple(listed.problem for listed in found.problems)
    draft = NewContest(contest_id, with_image_sent(client, settings), listed_problems)
    trial = Trial(client, client.call(ContestView, "POST", url("contests"), draft), quiet=json)
    for file, keys in found.unused.items():
        trial.note("warning", file, f"not used: {', '.join(keys)}")
    for listed, package in problems:
        trial.upload(listed.problem.label, listed.problem.id, listed.path, package, listed.time_limit_ms)
    trial.check_private(folder, [listed.path for listed in found.problems])
    if try_out:
        trial.try_solutions([(one.problem.label, one.problem.id, package) for one, package in problems])
        trial.try_languages()
    if trial.failed:
        contest = client.get(ContestView, url("contests", draft.id))
    else:
        contest = client.call(ContestView, "POST", url("contests", draft.id, "open"), _times(draft.settings))
    if json:
        print_json(asdict(contest) | {"findings": trial.findings})
    else:
        print("", *created_lines(contest), sep="\n")
    raise typer.Exit(int(trial.failed))


def _draft(
    folder: Path, written: dict[str, Any], flags: dict[str, Any], scored: bool
) -> tuple[str, dict[str, Any]]:
    """The contest's id and its settings."""
    from judged.contest.records import identifier, text

    settings = {key: value for key, value in written.items() if _SAID_BY.get(key) not in flags} | flags
    if (scored or "weights" in settings) and not settings.keys() & {"scoreboard_type", "scoring"}:
        settings["scoreboard_type"] = "score"
    id = text(settings, "id")
    return id or identifier(folder.name), {
        "name": text(settings, "formal_name") or id or folder.name
    } | settings


def _times(settings: dict[str, Any]) -> dict[str, Any]:
    """The start and the end, which are sent again because `now` means after the trial."""
    keys = ("start_time", "end_time") if "start_time" in settings else ()
    return {key: settings[key] for key in keys if key in settings}


def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the contests."""
    listing = connect(socket, as_user).get(ContestList, url("contests"))
    return print_json(listing) if json else print(views.contest_table(listing.contests))


def show(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Show a contest's times, rules and problems."""
    _print_contest(connect(socket, as_user).get(ContestView, url("contests", contest)), json, problems=True)


def start(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Start your own time, in a contest that allows each team a fixed time."""
    started = connect(socket, as_user).call(ContestView, "POST", url("contests", contest, "start"))
    _print_contest(started, json, problems=True)


@setting_flags("edit")
def edit(
    contest: ContestId,
    settings: dict[str, Any],
    team: Annotated[
        str | None, _of_team("--team", metavar="TEAM", help="Its id, its name or one of its logins.")
    ] = None,
    extra_time: Annotated[
        str | None, _of_team("--extra-time", metavar="SPAN", help="In all, past the end.")
    ] = None,
    disqualified: Annotated[
        bool | None, _of_team("--disqualify/--reinstate", help="Off the board, and locked out.")
    ] = None,
    hidden: Annotated[bool | None, _of_team("--hide/--show", help="On the jury's board only.")] = None,
    unofficial: Annotated[
        bool | None, _of_team("--unofficial/--official", help="On the board, with no rank.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Change a contest's times or rules or, with --team, one team's standing in it."""
    client = connect(socket, as_user)
    changes = TeamEdit(extra_time=extra_time, disqualified=disqualified, hidden=hidden, unofficial=unofficial)
    if team is None:
        if changes != TeamEdit():
            raise InputError("say which team, with --team")
        settings = with_image_sent(client, settings)
        return _print_contest(client.call(ContestView, "PATCH", url("contests", contest), settings), json)
    if settings.keys() - {"name", "end_time"}:
        raise InputError("the contest's settings cannot go with --team; use --extra-time or --end")
    edited = client.call(Team, "PATCH", url("contests", contest, "teams", team), replace(changes, **settings))
    if json:
        return print_json(edited)
    return print(views.team_line(edited, client.get(ContestView, url("contests", contest))))


def thaw(
    contest: ContestId,
    undo: Annotated[bool, typer.Option("--undo", help="Freeze the standings again.")] = False,
    early: Annotated[bool, typer.Option("--early", help="Thaw although a team still has time left.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show everyone the results that the freeze held back."""
    _print_contest(
        connect(socket, as_user).call(
            ContestView, "POST", url("contests", contest, "thaw", query=ThawQuery(undo, early))
        ),
        json,
    )


def release(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Open the problems for practice, once the last team's time is up."""
    _print_contest(
        connect(socket, as_user).call(ContestView, "POST", url("contests", contest, "release")), json
    )


def accept_toolchains(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Go on with the compilers as they are now, after one has changed."""
    answer = connect(socket, as_user).call(
        AcceptedToolchains, "POST", url("contests", contest, "accept-toolchains")
    )
    changed = ", ".join(answer.changed) or "none"
    return print_json(answer) if json else print(f"Changed: {changed}. Judging goes on.")


def log(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """List what admins and the jury have done in a contest."""
    answer = connect(socket, as_user).get(ContestLog, url("contests", contest, "log"))
    return print_json(answer) if json else print(views.log_table(answer.log))


def delete(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Delete a contest with its teams, submissions and messages."""
    if sys.stdin.isatty() and sys.stdout.isatty() and not json:
        typer.confirm(f"Delete {text(contest)} and all of its submissions?", abort=True)
    deleted = connect(socket, as_user).call(DeletedContest, "DELETE", url("contests", contest))
    return print_json(deleted) if json else print(views.deleted_line(deleted))


def _print_contest(contest: ContestView, json: bool, problems: bool = False) -> None:
    return print_json(contest) if json else print(*views.contest_lines(contest, problems), sep="\n")


app = typer.Typer(help="Set up, run and export contests.", no_args_is_help=True)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Setting up": (create, teams.import_teams, teams.enrol, teams.remove_team, staff.staff),
    "Looking": (list_, show, teams.teams, log),
    "Taking part": (start,),
    "Changing": (
        edit,
        staff.readmit,
        problems.publish,
        problems.add_problem,
        problems.withdraw,
        accept_toolchains,
    ),
    "Afterwards": (thaw, release, export.export, delete),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(command)
