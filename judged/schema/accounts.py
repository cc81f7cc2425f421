"""Accounts, passwords and logins."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

Role = Literal["contestant", "jury", "admin"]
StaffRole = Literal["jury", "runner", "observer"]  # in one contest
LONGEST_PASSWORD = 200


class Account(Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    role: Role
    uid: int | None  # the Unix user who is this account on the socket
    staff: tuple[tuple[str, StaffRole], ...] = ()  # the contests that it works for, with its role in each
    sitting: tuple[str, ...] = ()  # the exclusive contests that keep it from all others now
    barred: tuple[tuple[str, str], ...] = ()  # the contests that this request may not reach, each with why


ANONYMOUS = Account(0, "", "contestant", None)  # a caller who has not logged in


class AccountList(Struct, frozen=True):
    users: list[Account]


class AccountEdit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A new account, or the fields of one that are to change."""

    name: str | UnsetType = UNSET
    role: Role | UnsetType = UNSET
    uid: Annotated[int, Meta(ge=0, lt=1 << 32)] | UnsetType | None = UNSET


class DeletedAccount(Struct, frozen=True):
    deleted: str
    submissions: int


class Appointment(Struct, frozen=True, forbid_unknown_fields=True):
    role: StaffRole


class StaffMember(Struct, frozen=True):
    name: str
    role: StaffRole


class StaffList(Struct, frozen=True):
    staff: list[StaffMember]


class Credentials(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(max_length=200)]
    password: Annotated[str, Meta(max_length=LONGEST_PASSWORD)]


class PasswordChoice(Struct, frozen=True, forbid_unknown_fields=True):
    password: str | None = None  # None: generate one


class PasswordChange(Struct, frozen=True, forbid_unknown_fields=True):
    old: Annotated[str, Meta(max_length=LONGEST_PASSWORD)]
    new: str


class Slip(Struct, frozen=True):
    """What is printed for an account that was given a new password."""

    name: str
    password: str
    full_name: str = ""  # as the latest class list has it
    team_name: str = ""
    url: str = ""  # where the daemon serves its pages, if it knows


class SavedSlips(Struct, frozen=True, forbid_unknown_fields=True):
    """The accounts whose imported passwords the client has safely written down."""

    users: list[str]


class Session(Struct, frozen=True):
    token: str
    user: str
    expires_ms: int


class Readmitted(Struct, frozen=True):
    user: str
    address: str  # of the device that they were on


class LoggedOut(Struct, frozen=True):
    logged_out: str
