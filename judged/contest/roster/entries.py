"""Makes teams and logins of the records of any list, and gathers them into one roster."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from msgspec.structs import asdict, replace

from judged.contest.model import Organization, Roster, RosterAccount, RosterRole, RosterTeam, TeamGroup
from judged.contest.records import (
    LONGEST_NAME,
    check_identifier,
    flag,
    identifier,
    plain_keys,
    text,
)
from judged.errors import InputError
from judged.yaml import Record

_ERRORS_SHOWN = 20
_MOST_GROUPS = 100  # of one team
RosterEntry = RosterTeam | RosterAccount | TeamGroup | Organization | str  # a str: an account that is skipped


def refuse(errors: list[tuple[int, str]]) -> None:
    """Raises with every line that is wrong, if any, so that one round of editing fixes the file."""
    if errors:
        lines = [f"\n  line {line}: {error}" for line, error in sorted(errors)[:_ERRORS_SHOWN]]
        more = f"\n  and {len(errors) - len(lines)} more" * (len(errors) > len(lines))
        raise InputError(f"nothing was imported, because of{''.join(lines)}{more}")


def collect(records: Iterable[Record], read: Callable[[Record], Iterable[RosterEntry]]) -> Roster:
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
    """One team from two members' rows, which must not disagree. Their groups add up."""
    fields = asdict(first)
    for key, value in asdict(later).items():
        if fields[key] is None:
            fields[key] = value
        elif key == "groups":
            fields[key] = tuple(dict.fromkeys(fields[key] + (value or ())))
            if len(fields[key]) > _MOST_GROUPS:
                raise InputError(f"team {first.id} is in more than {_MOST_GROUPS} groups")
        elif key != "line" and value is not None and str(value).casefold() != str(fields[key]).casefold():
            raise InputError(f"line {first.line} gives team {first.id} another {key}: {fields[key]}")
    return RosterTeam(**fields)


def name_in(record: Mapping[str, object], *keys: str) -> str | None:
    name = " ".join(unicodedata.normalize("NFC", text(record, *keys) or "").split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"the {keys[-1]} is longer than {LONGEST_NAME} characters; is a quote left open?")
    return name or None


def id_in(record: Record, what: str) -> str:
    if (value := text(record, "id")) is None:
        raise InputError(f"{what} needs an id")
    check_identifier(value, f"{what}'s id")
    return value


def team_id_in(record: Record) -> str | None:
    if value := text(record, "team_id"):
        check_identifier(value, "a team's id")
    return value


def username_in(record: Record) -> str:
    if (username := text(record, "username")) is None:
        raise InputError("there is no username; fill it in, or remove the row")
    return username


def team_entry(record: Record, team_id: str, name: str | None) -> RosterTeam:
    groups, organization = record.get("group_ids"), name_in(record, "organization_id")
    if groups is not None:
        listed = groups if isinstance(groups, list) else [groups] * bool(groups)
        groups = tuple(dict.fromkeys(id_in(Record([("id", one)]), "a group") for one in listed))
    place = record.get("location")
    spot = plain_keys(place) if isinstance(place, dict) else {"description": place}
    return RosterTeam(
        id=team_id,
        name=name,
        organization=name_in(record, "organization", "affiliation"),
        organization_id=organization and as_id(organization),
        groups=groups,
        icpc_id=name_in(record, "icpc_id"),
        label=name_in(record, "label"),
        seat=name_in(record, "seat") or name_in(spot, "description"),
        position=_position(spot),
        hidden=flag(record, "hidden"),
        unofficial=flag(record, "unofficial"),
        line=record.line,
    )


def as_id(given: str) -> str:
    """The id as it is given, or one made from it: some files have a name where an id belongs."""
    with suppress(InputError):
        check_identifier(given, "an id")
        return given
    return identifier(given)


def _position(spot: Mapping[str, object]) -> tuple[float, float, float] | None:
    if not spot.keys() & {"x", "y"}:
        return None
    given = [text(spot, "x"), text(spot, "y"), text(spot, "rotation") or "0"]
    if not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?([eE](-\d+|\+?0?\d))?", number or "") for number in given):
        raise InputError("a location's x, y and rotation must be numbers")
    x, y, rotation = (float(number or 0) for number in given)
    return x, y, rotation % 360


def login_entry(record: Record, name: str | None, role: RosterRole, team: RosterTeam | None) -> RosterAccount:
    return RosterAccount(
        username=username_in(record),
        name=name,
        password=text(record, "password"),
        role=role,
        team_id=team.id if team else None,
        student_number=re.sub(r"^(\d+)\.0$", r"\1", name_in(record, "student_number") or "") or None,
        email=name_in(record, "email"),
        section=name_in(record, "section", "groups"),
        line=record.line,
    )
