"""Who takes part in a contest."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from judge.client import Client, connect, url
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json, text
from judge.views import slips
from judge.views.contest import enrolled_lines, imported_lines, team_table
from judged.contest.model import Team
from judged.errors import InputError
from judged.schema.accounts import SavedSlips, Slip
from judged.schema.contests import ContestView
from judged.schema.teams import ImportReport, TeamImport, TeamList, TeamView

_MANY_LOGINS = 200  # more make a wait that wants explaining

LinkFlag = Annotated[
    bool, typer.Option("--link-unix-users", help="Each login is the Unix user of the same name.")
]

DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as cp1251, if it is not Unicode or Western European.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=HEADING", help="Names a column, as in username=Kennung. Can be repeated."),
]
PasswordsOption = Annotated[
    Literal["missing", "all", "none"], typer.Option(case_sensitive=False, help="Whose passwords to generate.")
]


def import_teams(
    contest: ContestId,
    file: Annotated[
        Path,
        typer.Argument(
            help="A class list (CSV, .xlsx, .ods), accounts.yaml, teams.json, groups.json and the like."
        ),
    ],
    dry_run: DryRunFlag = False,
    link_unix_users: LinkFlag = False,
    encoding: EncodingOption = None,
    column: ColumnOption = None,
    passwords: PasswordsOption = "missing",
    sheet: slips.SheetOption = None,
    address: slips.AddressOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add or update teams and their logins, all or none, and write their password slips."""
    from judged.contest.roster import read_roster

    roster, client = read_roster(file, encoding, named_columns(column)), connect(socket, as_user)
    shown = client.get(ContestView, url("contests", contest))
    wanted = TeamImport(
        roster=roster,
        dry_run=dry_run,
        link_unix_users=link_unix_users,
        passwords=passwords,
        will_confirm=True,
    )
    send = partial(client.call, ImportReport, "POST", url("contests", contest, "teams"), wanted)
    confirm_saved(
        client, import_with_slips(send, wanted, shown.id, shown.name, sheet, address or client.address, json)
    )


def named_columns(given: list[str] | None) -> dict[str, str]:
    columns = dict(named.partition("=")[::2] for named in given or ())
    if not all(columns.values()) or len(columns) < len(given or ()):
        raise InputError("give --column once for each field, as in --column username=Kennung")
    return columns


def import_with_slips(
    send: Callable[[], ImportReport],
    wanted: TeamImport,
    id: str,
    title: str,
    sheet: Path | None,
    address: str | None,
    json: bool,
    noun: str = "team",
) -> ImportReport:
    """Sends an import, writes the slips of the passwords that it makes, and says what it did."""
    dry_run, passwords = wanted.dry_run, wanted.passwords
    if not (sheet or json or dry_run or passwords == "none"):
        sheet = slips.unused_path(id)
    if len(wanted.roster.logins) > _MANY_LOGINS and not (dry_run or passwords == "none"):
        print("Hashing the new passwords, which takes about 20 s for each 1,000.", file=sys.stderr)
    with slips.sheet_of(sheet, title, address) as made:
        imported = send()
        made += [
            Slip(login.username, login.password, login.name, login.team_name or "", imported.url)
            for login in imported.logins
            if login.password
        ]
    if json:
        print_json(imported)
    else:
        kept = len(imported.logins) - len(made) if passwords == "missing" and not dry_run else 0
        print(*imported_lines(imported, kept, noun), sep="\n")
        if sheet and made:
            print(slips.written_line(sheet, made))
    return imported


def enrol(
    contest: ContestId,
    username: Annotated[str, typer.Argument(help="The login; an account is made if there is none.")],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The person's name.")] = None,
    team: Annotated[
        str | None, typer.Option("--team", metavar="NAME", help="By default, a team of one.")
    ] = None,
    link_unix_users: LinkFlag = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add one person who is not on the class list, and show their password."""
    from judged.contest.roster import one_student

    client = connect(socket, as_user)
    listing = client.get(TeamList, url("contests", contest, "teams")).teams
    known = _team_known_as(team or username, listing)
    if known and not team:  # a team of one would take its place
        advice = "give --team, or see `judge user password`"
        raise InputError(f"{contest} has a login or a team {username} already; {advice}")
    roster = one_student(username=username, name=name, team_id=known, team=None if known else team)
    wanted = TeamImport(roster=roster, link_unix_users=link_unix_users, will_confirm=True)
    imported = client.call(ImportReport, "POST", url("contests", contest, "teams"), wanted)
    if json:
        print_json(imported)
    else:
        print(*enrolled_lines(imported), sep="\n", flush=True)
    confirm_saved(client, imported)


def teams(
    contest: ContestId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """List a contest's teams and their logins."""
    listing = connect(socket, as_user).get(TeamList, url("contests", contest, "teams"))
    return print_json(listing) if json else print(team_table(listing.teams))


def remove_team(
    contest: ContestId,
    team: Annotated[str, typer.Argument(help="Its id, its name or one of its logins.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Remove a team that was imported by mistake. Its accounts stay."""
    removed = connect(socket, as_user).call(Team, "DELETE", url("contests", contest, "teams", team))
    return print_json(removed) if json else print(f"Removed team {removed.id}, {text(removed.name)}.")


def _team_known_as(name: str, listing: list[TeamView]) -> str | None:
    """The id of the team with this id, name or login. It must fit just one, since members share sources."""
    found: list[str] = []
    for one in listing:
        id = one.team.id
        if id == name:
            return name
        names = id, one.team.name, *(member.username for member in one.members)
        found += [id] * (name.casefold() in map(str.casefold, names))
    if len(found) > 1:
        raise InputError(f"{len(found)} teams go by {name}; give --team with an id: {', '.join(found[:5])}")
    return found[0] if found else None


def confirm_saved(client: Client, imported: ImportReport) -> None:
    """Tells the daemon that the new passwords are written down. Until then, another import replaces them."""
    if users := [login.username for login in imported.logins if login.password]:
        client.call_until_answered(SavedSlips, "POST", url("passwords", "saved"), SavedSlips(users))
