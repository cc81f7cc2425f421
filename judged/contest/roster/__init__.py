"""Reads who takes part: a class list, or the accounts, teams, groups and organizations of a contest."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from judged.contest.model import Roster, TeamGroup
from judged.contest.records import identifier, read_bytes, read_text
from judged.contest.roster import classlist, registration
from judged.contest.roster.entries import (
    RosterEntry,
    collect,
    login_entry,
    name_in,
    team_entry,
    team_id_in,
    username_in,
)
from judged.errors import InputError
from judged.yaml import Record, parse_yaml


def read_roster(path: Path, encoding: str | None = None, columns: Mapping[str, str] = {}) -> Roster:
    """Reads a list of any kind. `columns` names a class list's headings, by fields such as `username`."""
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
            return registration.from_document(parse_yaml(content), path.stem.lower())
        if registration.is_tsv(content):
            return registration.from_tsv(content)
        return _class_list(classlist.from_csv(content, columns))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def one_student(**cells: str | None) -> Roster:
    """The roster that a class list with this one row would give."""
    entries = list(_student(Record(cells.items())))
    return collect([Record()], lambda _: entries)


def _class_list(table: classlist.ClassList) -> Roster:
    return replace(collect(table.people, _student), unused=table.unused)


def _student(record: Record) -> Iterator[RosterEntry]:
    if fault := record.get("fault"):
        raise InputError(fault)
    first, last, name = (name_in(record, key) for key in ("first", "last", "name"))
    if first and name and not last and first not in name:  # as in German, where `Name` is the surname
        last = name
    name = f"{first} {last}" if first and last else name or first or last
    username, team_name, team_id = username_in(record), name_in(record, "team"), team_id_in(record)
    if team_name or team_id:
        team = team_entry(record, team_id or identifier(team_name or ""), team_name)
    else:
        team = team_entry(record, identifier(username), name or username)
    names = filter(None, map(str.strip, re.split("[,;]", name_in(record, "groups") or "")))
    groups = [TeamGroup(identifier(group), group) for group in names]
    yield login_entry(record, name, "contestant", team)
    yield replace(team, groups=tuple(dict.fromkeys(group.id for group in groups)) or None)
    yield from groups
