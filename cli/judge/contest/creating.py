"""`judge contest create`: reads the folder, uploads it to a draft, tries that out, then opens it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from judge.client import AsOption, SocketOption, connect, url
from judge.contest import options
from judge.output import JsonFlag, print_json
from judge.views.contest import created_lines
from judged.errors import InputError

# A flag also replaces the file's other way of saying the same.
_SAID_BY = {"end_time": "duration", "scoring": "scoreboard_type"}


def create(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The problems, with or without a contest.yaml.")
    ],
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="By default, the folder's name.")
    ] = None,
    name: options.Name = None,
    start: options.Start = None,
    duration: options.Duration = None,
    end: options.End = None,
    freeze: options.Freeze = None,
    scoring: options.Scoring = None,
    penalty: options.Penalty = None,
    languages: options.Languages = None,
    multipliers: options.Multipliers = None,
    weights: options.Weights = None,
    feedback: options.Feedback = None,
    open_registration: options.OpenRegistration = None,
    public_scoreboard: options.PublicScoreboard = None,
    try_out: options.TryOut = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a folder of problems as a contest, and try it out. Flags win over contest.yaml."""
    import msgspec

    from judge.contest.trial import Trial, loaded
    from judged.contest.folder import read_folder
    from judged.packages import find

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    folder = folder.resolve()
    found = read_folder(folder, find(folder))
    problems = [(listed, loaded(listed.path)) for listed in found.problems]
    scored = any(package.problem.scored or listed.problem.weight != "1" for listed, package in problems)
    draft = _draft(folder, found.settings, options.settings_given(context.params), scored)
    draft["problems"] = msgspec.to_builtins([listed.problem for listed in found.problems])

    client = connect(socket, as_user)
    trial = Trial(client, client.call("POST", url("contests"), draft), quiet=json)
    for listed, package in problems:
        trial.upload(listed.problem.label, listed.problem.id, listed.path, package, listed.time_limit_ms)
    trial.check_private(folder, [listed.path for listed in found.problems])
    if try_out:
        trial.try_solutions([(one.problem.label, one.problem.id, package) for one, package in problems])
        trial.try_languages()
    if trial.failed:
        contest = client.get(url("contests", draft["id"]))
    else:
        contest = client.call("POST", url("contests", draft["id"], "open"), _times(draft["settings"]))
    if json:
        print_json(contest | {"findings": trial.findings})
    else:
        print("", *created_lines(contest), sep="\n")
    raise typer.Exit(int(trial.failed))


def _draft(folder: Path, written: dict[str, Any], flags: dict[str, Any], scored: bool) -> dict[str, Any]:
    from judged.contest.records import identifier, text

    settings = {key: value for key, value in written.items() if _SAID_BY.get(key) not in flags} | flags
    if (scored or "weights" in settings) and not settings.keys() & {"scoreboard_type", "scoring"}:
        settings["scoreboard_type"] = "score"
    id = text(settings, "id")
    return {"id": id or identifier(folder.name), "settings": {"name": id or folder.name} | settings}


def _times(settings: dict[str, Any]) -> dict[str, Any]:
    """They are given again, since `now` means after the trial."""
    keys = ("start_time", "end_time") if "start_time" in settings else ()
    return {key: settings[key] for key in keys if key in settings}
