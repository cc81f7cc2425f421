import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from judge import contest_options as setting
from judge import slips
from judge.client import AsOption, SocketOption, connect, url
from judge.contest_options import ContestId, settings_given
from judge.output import JsonFlag, print_json
from judge.views import contest as views
from judge.views.columns import counted, moment, table, text
from judged.errors import InputError

PANEL = "Contests"
app = typer.Typer(help="Set up, run and export contests.", no_args_is_help=True)


@app.command()
def create(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The problems, with or without a contest.yaml.")
    ],
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="By default, the folder's name.")
    ] = None,
    name: setting.Name = None,
    start: setting.Start = None,
    duration: setting.Duration = None,
    end: setting.End = None,
    freeze: setting.Freeze = None,
    scoring: setting.Scoring = None,
    penalty: setting.Penalty = None,
    languages: setting.Languages = None,
    multipliers: setting.Multipliers = None,
    weights: setting.Weights = None,
    feedback: setting.Feedback = None,
    open_registration: setting.OpenRegistration = None,
    public_scoreboard: setting.PublicScoreboard = None,
    trial: Annotated[bool, typer.Option(help="Try the jury's solutions and the languages first.")] = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a folder of problems as a contest, and try it out. Flags win over contest.yaml."""
    from judge import setting_up

    findings = []

    def report(finding: setting_up.Finding) -> None:
        findings.append(finding)
        if not json:
            print(views.finding_line(finding.level, finding.subject, finding.message), flush=True)

    contest = setting_up.create(
        connect(socket, as_user), folder, settings_given(context.params), trial, report
    )
    if json:
        print_json(contest | {"findings": findings})
    elif contest["draft"]:
        print(f"\n{contest['id']} stays a draft that only the jury sees. Mend it and create it again.")
    else:
        print("", *views.contest_lines(contest, problems=False), sep="\n")
        if contest["state"] == "ended":
            print(f"Its time is over already; `judge contest edit {contest['id']} --start now` moves it.")
        if not contest["open_registration"]:
            print(f"`judge contest import-teams {contest['id']} FILE` says who takes part.")
    raise typer.Exit(int(contest["draft"]))


@app.command("list")
def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the contests."""
    listing = connect(socket, as_user).get(url("contests"))
    return print_json(listing) if json else print(views.contest_table(listing["contests"]))


@app.command()
def show(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Show a contest's times, rules and problems."""
    _print_contest(connect(socket, as_user).get(url("contests", contest)), json, problems=True)


@app.command("import-teams")
def import_teams(
    contest: ContestId,
    file: Annotated[
        Path, typer.Argument(help="A class list in CSV, accounts.yaml, accounts.tsv or teams.json.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    link_unix_users: Annotated[
        bool, typer.Option("--link-unix-users", help="Each login is the Unix user of the same name.")
    ] = False,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as cp1251, if it is not Unicode or Western European."),
    ] = None,
    passwords: Annotated[
        slips.Who, typer.Option(case_sensitive=False, help="Whose passwords to generate.")
    ] = slips.Who.missing,
    sheet: slips.SheetOption = None,
    address: slips.AddressOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add or update teams and their logins, all or none, and write their password slips."""
    import msgspec

    from judged.contest.roster import read_roster

    roster = msgspec.to_builtins(read_roster(file, encoding))
    request = {"roster": roster, "dry_run": dry_run, "link_unix_users": link_unix_users}
    client = connect(socket, as_user)
    shown = client.get(url("contests", contest))
    if not (sheet or json or dry_run or passwords == "none"):
        sheet = slips.unused_path(shown["id"])
    with slips.writing(sheet, shown["name"], address) as printed:
        imported = client.call("POST", url("contests", contest, "teams"), request | {"passwords": passwords})
        printed += [login for login in imported["logins"] if login["password"]]
    if json:
        return print_json(imported)
    print(*views.imported_lines(imported), *slips.told(sheet, printed), sep="\n")
    if passwords == "missing" and not dry_run and (kept := len(imported["logins"]) - len(printed)):
        print(f"Kept the passwords of {counted(kept, 'account')}; `--passwords all` makes new slips for all.")
    return None


@app.command()
def teams(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """List a contest's teams and their logins."""
    listing = connect(socket, as_user).get(url("contests", contest, "teams"))
    return print_json(listing) if json else print(views.team_table(listing["teams"]))


@app.command()
def edit(
    context: typer.Context,
    contest: ContestId,
    name: setting.Name = None,
    start: setting.Start = None,
    duration: setting.Duration = None,
    end: setting.End = None,
    extend: setting.Extend = None,
    freeze: setting.Freeze = None,
    scoring: setting.Scoring = None,
    penalty: setting.Penalty = None,
    languages: setting.Languages = None,
    multipliers: setting.Multipliers = None,
    weights: setting.Weights = None,
    feedback: setting.Feedback = None,
    open_registration: setting.OpenRegistration = None,
    public_scoreboard: setting.PublicScoreboard = None,
    team: setting.Team = None,
    extra_time: setting.ExtraTime = None,
    disqualified: setting.Disqualified = None,
    hidden: setting.Hidden = None,
    unofficial: setting.Unofficial = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Change a contest's times or rules or, with --team, one team's standing in it."""
    client, settings = connect(socket, as_user), settings_given(context.params)
    changes = {
        "extra_time": extra_time,
        "disqualified": disqualified,
        "hidden": hidden,
        "unofficial": unofficial,
    }
    if team is None:
        if any(value is not None for value in changes.values()):
            raise InputError("say which team, with --team")
        return _print_contest(client.call("PATCH", url("contests", contest), settings), json)
    if settings.keys() - {"name"}:
        raise InputError(
            "the contest's settings cannot go with --team; to give it more time, use --extra-time"
        )
    edited = client.call("PATCH", url("contests", contest, "teams", team), changes | settings)
    return (
        print_json(edited)
        if json
        else print(f"{text(edited['name'])}: {views.team_notes(edited) or 'official'}")
    )


@app.command()
def publish(
    contest: ContestId,
    package: Annotated[Path, typer.Argument(help="The problem's folder or zip.", exists=True)],
    trial: Annotated[bool, typer.Option(help="Then try the jury's solutions on it.")] = True,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Upload a mended problem. Earlier verdicts stay until a rejudge is applied."""
    from judge import setting_up

    served, findings = setting_up.publish(connect(socket, as_user), contest, package, trial)
    failed = any(finding.level == "error" for finding in findings)
    if json:
        print_json(served | {"findings": findings})
    else:
        for finding in findings:
            print(views.finding_line(finding.level, finding.subject, finding.message))
        rejudge = (
            f"`judge rejudge start --contest {text(contest)} --problem {served['slug']}` judges it again"
        )
        advice = "it is in use, so mend it and publish it again" if failed else rejudge
        print(f"{served['slug']} is at version {served['version']}; {advice}.")
    raise typer.Exit(int(failed))


@app.command()
def thaw(
    contest: ContestId,
    undo: Annotated[bool, typer.Option("--undo", help="Freeze the standings again.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show everyone the results that the freeze held back."""
    _print_contest(connect(socket, as_user).call("POST", url("contests", contest, "thaw", undo=undo)), json)


@app.command()
def release(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Open the problems for practice, once the last team's time is up."""
    _print_contest(connect(socket, as_user).call("POST", url("contests", contest, "release")), json)


@app.command("accept-toolchains")
def accept_toolchains(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Go on with the compilers as they are now, after one has changed."""
    answer = connect(socket, as_user).call("POST", url("contests", contest, "accept-toolchains"))
    return (
        print_json(answer)
        if json
        else print(f"Changed: {', '.join(answer['changed']) or 'none'}. Judging goes on.")
    )


@app.command()
def export(
    contest: ContestId,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier export.")
    ],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Save the CLICS event feed and scoreboard, the grades and all sources."""
    from judge.exports import save_export

    saved = save_export(connect(socket, as_user), contest, folder)
    if json:
        return print_json(saved)
    print(
        f"Saved the feed, the scoreboard, the grades and {counted(saved.sources, 'source')} in {text(folder)}"
    )
    return (
        None
        if saved.final
        else print("It is not final: the contest is not over, or a result is pending or IE.")
    )


@app.command()
def log(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """List what admins and the jury have done in a contest."""
    answer = connect(socket, as_user).get(url("contests", contest, "log"))
    rows = [
        (moment(e["created_ms"]), text(e["actor"]), e["action"], text(e["detail"])) for e in answer["log"]
    ]
    return print_json(answer) if json else print(table(("When", "Who", "What", ""), rows))


@app.command()
def delete(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Delete a contest with its teams, submissions and messages."""
    if sys.stdin.isatty() and sys.stdout.isatty() and not json:
        typer.confirm(f"Delete {text(contest)} and all of its submissions?", abort=True)
    deleted = connect(socket, as_user).call("DELETE", url("contests", contest))
    if json:
        return print_json(deleted)
    opened = f" Open for practice: {', '.join(deleted['open_for_practice'])}." * bool(
        deleted["open_for_practice"]
    )
    return print(f"Deleted {deleted['id']} and {counted(deleted['submissions'], 'submission')}.{opened}")


def _print_contest(contest: Any, json: bool, problems: bool = False) -> None:
    return print_json(contest) if json else print(*views.contest_lines(contest, problems), sep="\n")
