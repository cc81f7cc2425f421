"""A contest's teams, and importing them."""

from typing import Literal

from msgspec import Struct

from judged.contest.model import Member, Roster, RosterRole, Team


class TeamEdit(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str | None = None
    hidden: bool | None = None
    unofficial: bool | None = None
    disqualified: bool | None = None
    extra_time: str | None = None  # in all, so that saying it twice gives no more
    end_time: str | None = None  # the other way to say it


class TeamView(Struct, frozen=True):
    team: Team
    members: list[Member]


class TeamList(Struct, frozen=True):
    teams: list[TeamView]


class TeamImport(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    roster: Roster
    dry_run: bool = False
    link_unix_users: bool = False  # each login to the Unix user of the same name
    passwords: Literal["missing", "all", "none"] = "missing"  # who is given a new one
    # The client will send `SavedSlips`. Until then, a generated password that is unused counts as missing.
    will_confirm: bool = False


class ImportedLogin(Struct, frozen=True, kw_only=True):
    username: str
    name: str
    role: RosterRole
    team_id: str | None
    team_name: str | None
    new: bool  # the account
    password: str | None  # None: it keeps the one it has, if any


class ImportReport(Struct, frozen=True, kw_only=True):
    dry_run: bool
    teams_added: int
    teams_changed: int
    teams_unchanged: int
    logins: list[ImportedLogin]
    notes: list[str]
    url: str = ""  # where the daemon serves its pages, if it knows
