"""Reads who takes part from accounts.yaml, accounts.tsv, teams.json or a class list."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import asdict, replace

from judged.contest.model import Roster, RosterAccount, RosterRole, RosterTeam
from judged.contest.records import (
    LONGEST_NAME,
    check_identifier,
    flag,
    identifier,
    plain_keys,
    read_bytes,
    read_document,
    read_text,
    text,
)
from judged.contest.roster import classlist
from judged.errors import InputError
from judged.yaml import Record

_ROLES: dict[str, RosterRole] = {"team": "contestant", "judge": "jury", "jury": "jury", "admin": "admin"}
_OTHER_TYPES = ("analyst", "balloon", "coach", "staff", "api_reader", "api_writer", "api_source_reader")
_ERRORS_SHOWN = 20
# Its version line or, where that is left out, an account: a class list's first line has headings instead.
_ACCOUNTS_TSV = re.compile(r'(?i)\s*"?(accounts"?\t"?1\b|(?!.*\t"?user ?name)(team|judge|admin)"?(\t.*){3})')


_Parsed = tuple[RosterTeam | None, RosterAccount | None]


def read_roster(path: Path, encoding: str | None = None) -> Roster:
    suffix = path.suffix.lower()
    content = read_bytes(path) if suffix in classlist.WORKBOOKS else read_text(path, encoding)
    document = None
    if isinstance(content, str) and suffix in (".yaml", ".yml", ".json"):
        document = read_document(path, encoding)
    try:
        if isinstance(content, bytes):
            return _collect(classlist.from_workbook(content, suffix), _student)
        if not content.strip():
            raise InputError("it is empty")
        if document is not None:
            return _from_document(document)
        if _ACCOUNTS_TSV.match(content):
            return _collect(_tsv_accounts(content), _account)
        return _collect(classlist.from_csv(content), _student)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_document(document: object) -> Roster:
    if isinstance(document, Record):
        lists = plain_keys(document)
        document = lists.get("accounts") or lists.get("teams")
    if not (isinstance(document, list) and all(isinstance(record, Record) for record in document)):
        raise InputError("it must be a list of accounts or of teams")
    records = [plain_keys(record) for record in document]
    return _collect(records, _account if any("username" in record for record in records) else _team)


def one_student(**cells: str | None) -> Roster:
    """As a class list with this one row would give it."""
    entry, login = _student(Record(cells.items()))
    return Roster([entry], [login])


def refuse(errors: list[tuple[int, str]]) -> None:
    """Raise with every line that is wrong, so that one round of editing fixes the file."""
    if errors:
        lines = [f"\n  line {line}: {error}" for line, error in sorted(errors)[:_ERRORS_SHOWN]]
        more = f"\n  and {len(errors) - len(lines)} more" * (len(errors) > len(lines))
        raise InputError(f"nothing was imported, because of{''.join(lines)}{more}")


def _collect(records: Iterable[Record], parse: Callable[[Record], _Parsed]) -> Roster:
    teams: dict[str, RosterTeam] = {}
    logins: dict[str, RosterAccount] = {}
    skipped, errors = [], []
    for record in records:
        try:
            team, login = parse(record)
            if login:
                _add_login(logins, login)
            if team:
                teams[team.id] = _merged(teams.get(team.id, team), team)
            if not (team or login):
                skipped.append(record["username"])
        except InputError as error:
            errors.append((record.line, str(error)))
    refuse(errors)
    if not (teams or logins):
        raise InputError("it names nobody")
    return Roster(list(teams.values()), list(logins.values()), skipped)


def _add_login(logins: dict[str, RosterAccount], login: RosterAccount) -> None:
    first = logins.setdefault(login.username.casefold(), login)
    if replace(login, username=first.username, line=first.line) != first:
        raise InputError(f"{login.username} is on line {first.line} too, with other details")


def _merged(first: RosterTeam, later: RosterTeam) -> RosterTeam:
    """Each member's row may say something about the team, but no two may disagree."""
    fields = asdict(first)
    for key, value in asdict(later).items():
        if fields[key] is None:
            fields[key] = value
        elif key != "line" and value is not None and str(value).casefold() != str(fields[key]).casefold():
            raise InputError(f"line {first.line} gives team {first.id} another {key}: {fields[key]}")
    return RosterTeam(**fields)


def _name(record: Record, *keys: str) -> str | None:
    name = " ".join(unicodedata.normalize("NFC", text(record, *keys) or "").split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"the {keys[-1]} is longer than {LONGEST_NAME} characters; is a quote left open?")
    return name or None


def _id(record: Record, key: str) -> str | None:
    if value := text(record, key):
        check_identifier(value, "a team's id")
    return value


def _username(record: Record) -> str:
    if (username := text(record, "username")) is None:
        raise InputError("there is no username; fill it in, or remove the row")
    return username


def _team_entry(record: Record, team_id: str, name: str | None) -> RosterTeam:
    return RosterTeam(
        id=team_id,
        name=name,
        organization=_name(record, "organization", "organization_id"),
        hidden=flag(record, "hidden"),
        unofficial=flag(record, "unofficial"),
        line=record.line,
    )


def _team(record: Record) -> _Parsed:
    if (team_id := _id(record, "id")) is None:
        raise InputError("a team needs an id")
    return _team_entry(record, team_id, _name(record, "display_name", "name")), None


def _account(record: Record) -> _Parsed:
    username, kind = _username(record), (text(record, "type") or "team").lower()
    if kind in _OTHER_TYPES:
        return None, None
    if kind not in _ROLES:
        raise InputError(f"the type {kind!r} is not one of team, judge and admin")
    team = None
    if kind == "team":
        # With no team_id, the convention is that team-007 or team007 belongs to team 7.
        numbered = re.fullmatch(r"(?i)team-?0*(\d{1,9})", username)
        team_id = _id(record, "team_id") or (numbered[1] if numbered else identifier(username))
        team = _team_entry(record, team_id, None)
    return team, _login(record, _name(record, "name"), _ROLES[kind], team)


def _student(record: Record) -> tuple[RosterTeam, RosterAccount]:
    if fault := record.get("fault"):
        raise InputError(fault)
    parts = [part for key in ("first", "last") if (part := _name(record, key))]
    name = " ".join(parts) if len(parts) == 2 else _name(record, "name") or " ".join(parts) or None
    username, team_name, team_id = _username(record), _name(record, "team"), _id(record, "team_id")
    if team_name or team_id:
        team = _team_entry(record, team_id or identifier(team_name or ""), team_name)
    else:
        team = _team_entry(record, identifier(username), name or username)
    return team, _login(record, name, "contestant", team)


def _login(record: Record, name: str | None, role: RosterRole, team: RosterTeam | None) -> RosterAccount:
    return RosterAccount(
        username=_username(record),
        name=name,
        password=text(record, "password"),
        role=role,
        team_id=team.id if team else None,
        line=record.line,
    )


def _tsv_accounts(content: str) -> Iterator[Record]:
    for line, cells in classlist.rows(content, "\t"):
        if cells[0].lower() != "accounts":
            yield Record(zip(("type", "name", "username", "password"), cells, strict=False), line)
