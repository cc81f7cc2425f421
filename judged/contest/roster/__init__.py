"""Reads who takes part: a class list, or the accounts, teams, groups and organizations of a contest."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import asdict, replace

from judged.contest.model import Organization, Roster, RosterAccount, RosterRole, RosterTeam, TeamGroup
from judged.contest.records import (
    LONGEST_NAME,
    check_identifier,
    flag,
    identifier,
    plain_keys,
    read_bytes,
    read_text,
    text,
)
from judged.contest.roster import classlist
from judged.errors import InputError
from judged.yaml import Record, parse_yaml

_ROLES: dict[str, RosterRole] = {"team": "contestant", "judge": "jury", "jury": "jury", "admin": "admin"}
_ROLES |= {"balloon": "runner", "observer": "observer", "api_reader": "observer", "cds": "observer"}
_OTHER_TYPES = (  # of CLICS, DOMjudge, PC² and the ICPC Tools
    *("analyst", "coach", "staff", "api_writer", "api_source_reader"),
    *("public", "spectator", "presadmin", "presentation", "blue", "trusted", "scoreboard", "feeder", "other"),
    *("clarification_rw", "judgehost", "proxy"),
)
_ERRORS_SHOWN = 20
# Its version line or, where that is left out, an account: a class list's first line has headings instead.
_ACCOUNTS_TSV = re.compile(r'(?i)\s*"?(accounts"?\t"?1\b|(?!.*\t"?user ?name)(team|judge|admin)"?(\t.*){3})')
_VERSIONED_TSV = re.compile(r'(?i)\s*"?(file_version|teams|groups)"?\t"?\d\b')
_TSV_COLUMNS = {
    "accounts": ("type", "name", "username", "password"),
    "groups": ("id", "name"),
    "teams": ("id", "icpc_id", "group_ids", "name", "institution", "short_name", "country", "institution_id"),
}
_TEAM_KEYS = (
    "id name display_name label icpc_id organization organization_id affiliation group_ids location seat"
)
# By the kind of list, the keys that are read.
_KEYS = {
    "accounts": "id username password name type team_id organization organization_id hidden unofficial",
    "teams": f"{_TEAM_KEYS} hidden unofficial",
    "groups": "id name type icpc_id hidden visible",
    "organizations": "id name formal_name country icpc_id",
}

_Entry = RosterTeam | RosterAccount | TeamGroup | Organization | str  # a str: an account that is skipped


def read_roster(path: Path, encoding: str | None = None, columns: Mapping[str, str] = {}) -> Roster:
    """`columns` gives a class list's headings for fields such as `username`, if they are not recognised."""
    suffix = path.suffix.lower()
    raw = read_bytes(path) if suffix in classlist.WORKBOOKS else b""
    # Blackboard saves tab-separated text as .xls.
    content = raw if raw.startswith(classlist.SIGNATURES) else read_text(path, encoding)
    try:
        if isinstance(content, bytes):
            return _class_list(classlist.from_workbook(content, suffix, columns))
        if not content.strip():
            raise InputError("it is empty")
        is_document = suffix in (".yaml", ".yml", ".json")
        entries = re.finditer(r"\{|- +\w" if is_document else r"\w[^\r\n]*", content)
        if next(islice(entries, classlist.MOST_ROWS, None), None):
            raise InputError(classlist.TOO_LONG)
        if is_document:
            return _from_document(parse_yaml(content), path.stem.lower())
        if _ACCOUNTS_TSV.match(content) or _VERSIONED_TSV.match(content):
            return _from_tsv(content)
        return _class_list(classlist.from_csv(content, columns))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def one_student(**cells: str | None) -> Roster:
    """The roster that a class list with this one row would give."""
    entries = list(_student(Record(cells.items())))
    return _collect([Record()], lambda _: entries)


def refuse(errors: list[tuple[int, str]]) -> None:
    """Raises with every line that is wrong, if any, so that one round of editing fixes the file."""
    if errors:
        lines = [f"\n  line {line}: {error}" for line, error in sorted(errors)[:_ERRORS_SHOWN]]
        more = f"\n  and {len(errors) - len(lines)} more" * (len(errors) > len(lines))
        raise InputError(f"nothing was imported, because of{''.join(lines)}{more}")


def _class_list(table: classlist.ClassList) -> Roster:
    return replace(_collect(table.people, _student), unused=table.unused)


def _from_document(document: object, stem: str) -> Roster:
    """One list, or a mapping of lists such as `teams:` and `groups:`."""
    lists = plain_keys(document) if isinstance(document, Record) else {"": document}
    unused = [key for key in lists if key and key not in _KEYS]
    kinds: dict[int, str] = {}
    records = []
    for key in (key for key in lists if key not in unused):
        if not (isinstance(items := lists[key], list) and all(isinstance(item, Record) for item in items)):
            raise InputError("it must be a list of accounts, teams, groups or organizations")
        listed = [plain_keys(item) for item in items]
        keys = dict.fromkeys(key for record in listed for key in record if record[key] not in ("", []))
        kind = key or _kind_of(set(keys), stem)
        unused += (key for key in keys if key not in _KEYS[kind].split())
        kinds |= {id(record): kind for record in listed}
        records += listed
    return replace(_collect(records, lambda record: _READERS[kinds[id(record)]](record)), unused=unused)


def _kind_of(keys: set[str], stem: str) -> str:
    """What a list is of, by its keys and else by the name of its file."""
    if "username" in keys:
        return "accounts"
    if keys & {"organization_id", "group_ids", "display_name"}:
        return "teams"
    for kind, telling in (
        ("persons", {"role"}),
        ("problems", {"ordinal", "rgb"}),
        ("languages", {"extensions"}),
    ):
        if keys & telling or stem == kind:
            raise InputError(f"it lists {kind}, and not accounts, teams, groups or organizations")
    if "team" in stem and not re.search("group|categor|organi|affil", stem):
        return "teams"
    if re.search("organi|affil|institution", stem) or keys & {"formal_name", "country"}:
        return "organizations"
    return "groups" if re.search("group|categor", stem) or keys & {"type", "sortorder"} else "teams"


def _from_tsv(content: str) -> Roster:
    """accounts.tsv, teams.tsv or groups.tsv, which tell themselves apart by their first row of data."""
    rows = list(classlist.rows(content, "\t"))
    rows = [row for row in rows if row[1][0].lower() not in ("file_version", *_TSV_COLUMNS)]
    first = rows[0][1] if rows else [""]
    kind = (
        "accounts"
        if first[0].lower() in (*_ROLES, *_OTHER_TYPES)
        else "teams"
        if any(first[2:])
        else "groups"
    )
    records = (Record(zip(_TSV_COLUMNS[kind], cells, strict=False), line) for line, cells in rows)
    return _collect(records, _tsv_team if kind == "teams" else _READERS[kind])


def _collect(records: Iterable[Record], read: Callable[[Record], Iterable[_Entry]]) -> Roster:
    teams: dict[str, RosterTeam] = {}
    logins: dict[str, RosterAccount] = {}
    groups: dict[str, TeamGroup] = {}
    organizations: dict[str, Organization] = {}
    skipped, errors = [], []
    for record in records:
        try:
            for entry in read(record):
                if isinstance(entry, RosterAccount):
                    _add_login(logins, entry)
                elif isinstance(entry, RosterTeam):
                    teams[entry.id] = _merged(teams[entry.id], entry) if entry.id in teams else entry
                elif isinstance(entry, TeamGroup):
                    groups.setdefault(entry.id, entry)
                elif isinstance(entry, Organization):
                    organizations.setdefault(entry.id, entry)
                else:
                    skipped.append(entry)
        except InputError as error:
            errors.append((record.line, str(error)))
    refuse(errors)
    if not (teams or logins or groups or organizations):
        raise InputError("it names nobody")
    return Roster(
        list(teams.values()),
        list(logins.values()),
        skipped,
        list(groups.values()),
        list(organizations.values()),
    )


def _add_login(logins: dict[str, RosterAccount], login: RosterAccount) -> None:
    first = logins.setdefault(login.username.casefold(), login)
    if replace(login, username=first.username, line=first.line) != first:
        raise InputError(f"{login.username} is on line {first.line} too, with other details")


def _merged(first: RosterTeam, later: RosterTeam) -> RosterTeam:
    """Each member's row may say something about the team, but no two may disagree. Their groups add up."""
    fields = asdict(first)
    for key, value in asdict(later).items():
        if fields[key] is None:
            fields[key] = value
        elif key == "groups":
            fields[key] = tuple(dict.fromkeys(fields[key] + (value or ())))
        elif key != "line" and value is not None and str(value).casefold() != str(fields[key]).casefold():
            raise InputError(f"line {first.line} gives team {first.id} another {key}: {fields[key]}")
    return RosterTeam(**fields)


def _name(record: Mapping[str, object], *keys: str) -> str | None:
    name = " ".join(unicodedata.normalize("NFC", text(record, *keys) or "").split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"the {keys[-1]} is longer than {LONGEST_NAME} characters; is a quote left open?")
    return name or None


def _id(record: Record, what: str) -> str:
    if (value := text(record, "id")) is None:
        raise InputError(f"{what} needs an id")
    check_identifier(value, f"{what}'s id")
    return value


def _team_id(record: Record) -> str | None:
    if value := text(record, "team_id"):
        check_identifier(value, "a team's id")
    return value


def _username(record: Record) -> str:
    if (username := text(record, "username")) is None:
        raise InputError("there is no username; fill it in, or remove the row")
    return username


def _team_entry(record: Record, team_id: str, name: str | None) -> RosterTeam:
    groups, organization = record.get("group_ids"), _name(record, "organization_id")
    if groups is not None:
        listed = groups if isinstance(groups, list) else [groups] * bool(groups)
        groups = tuple(dict.fromkeys(_id(Record([("id", one)]), "a group") for one in listed))
    place = record.get("location")
    spot = plain_keys(place) if isinstance(place, dict) else {"description": place}
    return RosterTeam(
        id=team_id,
        name=name,
        organization=_name(record, "organization", "affiliation"),
        organization_id=organization and _as_id(organization),
        groups=groups,
        icpc_id=_name(record, "icpc_id"),
        label=_name(record, "label"),
        seat=_name(record, "seat") or _name(spot, "description"),
        position=_position(spot),
        hidden=flag(record, "hidden"),
        unofficial=flag(record, "unofficial"),
        line=record.line,
    )


def _as_id(given: str) -> str:
    """Some files have a name where an id belongs."""
    with suppress(InputError):
        check_identifier(given, "an id")
        return given
    return identifier(given)


def _position(spot: Mapping[str, object]) -> tuple[float, float, float] | None:
    if not spot.keys() & {"x", "y"}:
        return None
    given = [text(spot, "x"), text(spot, "y"), text(spot, "rotation") or "0"]
    if not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?([eE]-\d+)?", number or "") for number in given):
        raise InputError("a location's x, y and rotation must be numbers")
    x, y, rotation = (float(number or 0) for number in given)
    return x, y, rotation % 360


def _team(record: Record) -> Iterator[_Entry]:
    team = _team_entry(record, _id(record, "a team"), _name(record, "display_name", "name"))
    if team.organization_id and team.organization_id != (written := _name(record, "organization_id")):
        team = replace(team, organization=team.organization or written)
    yield team


def _tsv_team(record: Record) -> Iterator[_Entry]:
    if name := _name(record, "short_name", "institution"):
        record["organization_id"] = id = _as_id(_name(record, "institution_id", "institution") or name)
        details = _name(record, "institution"), _country(record), _name(record, "institution_id")
        yield Organization(id, name, *(detail or "" for detail in details))
    yield from _team(record)


def _group(record: Record) -> Iterator[_Entry]:
    id = _id(record, "a group")
    hidden = bool(flag(record, "hidden")) or flag(record, "visible") is False
    yield TeamGroup(
        id, _name(record, "name") or id, _name(record, "type") or "", _name(record, "icpc_id") or "", hidden
    )


def _organization(record: Record) -> Iterator[_Entry]:
    id = _id(record, "an organization")
    details = _name(record, "formal_name"), _country(record), _name(record, "icpc_id")
    yield Organization(id, _name(record, "name", "formal_name") or id, *(detail or "" for detail in details))


def _country(record: Record) -> str:
    return (_name(record, "country") or "").upper()


def _account(record: Record) -> Iterator[_Entry]:
    username, kind = _username(record), (text(record, "type") or "team").lower()
    if kind in _OTHER_TYPES:
        yield username
    elif kind not in _ROLES:
        raise InputError(f"the type {kind!r} is not one of team, judge, admin, balloon and observer")
    elif kind != "team":
        yield _login(record, _name(record, "name"), _ROLES[kind], None)
    else:
        # With no team_id, the convention is that team-007 or team007 belongs to team 7.
        numbered = re.fullmatch(r"(?i)team-?0*(\d{1,9})", username)
        team = _team_entry(
            record, _team_id(record) or (numbered[1] if numbered else identifier(username)), None
        )
        yield _login(record, _name(record, "name"), "contestant", team)
        yield team


def _student(record: Record) -> Iterator[_Entry]:
    if fault := record.get("fault"):
        raise InputError(fault)
    first, last, name = (_name(record, key) for key in ("first", "last", "name"))
    if first and name and not last and first not in name:  # as in German, where `Name` is the surname
        last = name
    name = f"{first} {last}" if first and last else name or first or last
    username, team_name, team_id = _username(record), _name(record, "team"), _team_id(record)
    if team_name or team_id:
        team = _team_entry(record, team_id or identifier(team_name or ""), team_name)
    else:
        team = _team_entry(record, identifier(username), name or username)
    names = filter(None, map(str.strip, re.split("[,;]", _name(record, "groups") or "")))
    groups = [TeamGroup(identifier(group), group) for group in names]
    yield _login(record, name, "contestant", team)
    yield replace(team, groups=tuple(dict.fromkeys(group.id for group in groups)) or None)
    yield from groups


def _login(record: Record, name: str | None, role: RosterRole, team: RosterTeam | None) -> RosterAccount:
    return RosterAccount(
        username=_username(record),
        name=name,
        password=text(record, "password"),
        role=role,
        team_id=team.id if team else None,
        student_number=_name(record, "student_number"),
        email=_name(record, "email"),
        section=_name(record, "section", "groups"),
        line=record.line,
    )


_READERS = {"accounts": _account, "teams": _team, "groups": _group, "organizations": _organization}
