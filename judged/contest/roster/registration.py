"""Reads a contest's accounts, teams, groups and organizations, as CLICS, DOMjudge and PC² save them."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from judged.contest.model import Organization, Roster, RosterRole, TeamGroup
from judged.contest.records import (
    flag,
    identifier,
    plain_keys,
    text,
)
from judged.contest.roster import classlist
from judged.contest.roster.entries import (
    RosterEntry,
    as_id,
    collect,
    id_in,
    login_entry,
    name_in,
    team_entry,
    team_id_in,
    username_in,
)
from judged.errors import InputError
from judged.yaml import Record

_ROLES: dict[str, RosterRole] = {"team": "contestant", "judge": "jury", "jury": "jury", "admin": "admin"}
_ROLES |= {"balloon": "runner", "observer": "observer", "api_reader": "observer", "cds": "observer"}
_OTHER_TYPES = (  # of CLICS, DOMjudge, PC² and the ICPC Tools
    *("analyst", "coach", "staff", "api_writer", "api_source_reader"),
    *("public", "spectator", "presadmin", "presentation", "blue", "trusted", "scoreboard", "feeder", "other"),
    *("clarification_rw", "judgehost", "proxy"),
)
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


def is_tsv(content: str) -> bool:
    """True for accounts.tsv, teams.tsv and groups.tsv, and false for a class list."""
    return bool(_ACCOUNTS_TSV.match(content) or _VERSIONED_TSV.match(content))


def from_document(document: object, stem: str) -> Roster:
    """One list, or a mapping of lists such as `teams:` and `groups:`."""
    lists = plain_keys(document) if isinstance(document, Record) else {"": document}
    unused = [key for key in lists if key and key not in _KEYS]
    kinds: dict[int, str] = {}
    records = []
    for key in (key for key in lists if not key or key in _KEYS):
        if not (isinstance(items := lists[key], list) and all(isinstance(item, Record) for item in items)):
            raise InputError("it must be a list of accounts, teams, groups or organizations")
        listed = [plain_keys(item) for item in items]
        keys = dict.fromkeys(key for record in listed for key in record if record[key] not in ("", []))
        kind = key or _kind_of(set(keys), stem)
        unused += (key for key in keys if key not in _KEYS[kind].split())
        kinds |= {id(record): kind for record in listed}
        records += listed
    return replace(collect(records, lambda record: _READERS[kinds[id(record)]](record)), unused=unused)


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


def from_tsv(content: str) -> Roster:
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
    return collect(records, _tsv_team if kind == "teams" else _READERS[kind])


def _team(record: Record) -> Iterator[RosterEntry]:
    team = team_entry(record, id_in(record, "a team"), name_in(record, "display_name", "name"))
    if team.organization_id and team.organization_id != (written := name_in(record, "organization_id")):
        team = replace(team, organization=team.organization or written)
    yield team


def _tsv_team(record: Record) -> Iterator[RosterEntry]:
    if name := name_in(record, "short_name", "institution"):
        record["organization_id"] = id = as_id(name_in(record, "institution_id", "institution") or name)
        details = name_in(record, "institution"), _country(record), name_in(record, "institution_id")
        yield Organization(id, name, *(detail or "" for detail in details))
    yield from _team(record)


def _group(record: Record) -> Iterator[RosterEntry]:
    id = id_in(record, "a group")
    hidden = bool(flag(record, "hidden")) or flag(record, "visible") is False
    yield TeamGroup(
        id,
        name_in(record, "name") or id,
        name_in(record, "type") or "",
        name_in(record, "icpc_id") or "",
        hidden,
    )


def _organization(record: Record) -> Iterator[RosterEntry]:
    id = id_in(record, "an organization")
    details = name_in(record, "formal_name"), _country(record), name_in(record, "icpc_id")
    yield Organization(
        id, name_in(record, "name", "formal_name") or id, *(detail or "" for detail in details)
    )


def _country(record: Record) -> str:
    return (name_in(record, "country") or "").upper()


def _account(record: Record) -> Iterator[RosterEntry]:
    username, kind = username_in(record), (text(record, "type") or "team").lower()
    if kind in _OTHER_TYPES:
        yield username
    elif kind not in _ROLES:
        raise InputError(f"the type {kind!r} is not one of team, judge, admin, balloon and observer")
    elif kind != "team":
        yield login_entry(record, name_in(record, "name"), _ROLES[kind], None)
    else:
        # With no team_id, the convention is that team-007 or team007 belongs to team 7.
        numbered = re.fullmatch(r"(?i)team-?0*(\d{1,9})", username)
        team = team_entry(
            record, team_id_in(record) or (numbered[1] if numbered else identifier(username)), None
        )
        yield login_entry(record, name_in(record, "name"), "contestant", team)
        yield team


_READERS = {"accounts": _account, "teams": _team, "groups": _group, "organizations": _organization}
