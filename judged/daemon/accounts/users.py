"""Who a Unix user is, and the admin's work on accounts."""

import grp
import os
import pwd
import re
from contextlib import suppress
from itertools import count
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, forbidden, not_found
from judged.errors import InputError
from judged.log import log
from judged.store import accounts
from judged.store.accounts import Account, Role
from judged.store.database import Connection

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
Uid = Annotated[int, Meta(ge=0, lt=1 << 32)]


class Edit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str | UnsetType = UNSET
    role: Role | UnsetType = UNSET
    uid: Uid | UnsetType | None = UNSET


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a user name; use up to 64 letters, digits and . _ @ + -")


def named(db: Connection, name: str) -> Account:
    account = accounts.find(db, "name", name)
    if account is None:
        raise not_found(f"user {name}")
    return account


async def of_uid(daemon: Daemon, uid: int) -> Account:
    """The account that is linked to a Unix user, made on first sight."""
    account = daemon.db.recall(accounts.find, "uid", uid) or await daemon.db.write(
        lambda db: _first_sight(db, uid)
    )
    return with_unix_rights(daemon, account)


def with_unix_rights(daemon: Daemon, account: Account) -> Account:
    """These are looked up each time, so that leaving the admin group takes them away."""
    if account.uid is None or account.role == "admin":
        return account
    admin = account.uid in (0, os.geteuid())
    if group := daemon.settings.admin_group:
        with suppress(KeyError):
            user, members = pwd.getpwuid(account.uid), grp.getgrnam(group)
            admin |= members.gr_gid in os.getgrouplist(user.pw_name, user.pw_gid)
    return replace(account, role="admin") if admin else account


async def acting_as(daemon: Daemon, caller: Account, name: str, writing: bool) -> Account:
    """A name that nobody has is a new contestant, who is stored only when there is something to store."""
    if not caller.has("admin"):
        raise forbidden("only an admin may act as another user")
    if account := accounts.find(daemon.db.reader, "name", name):
        return with_unix_rights(daemon, account)
    check_name(name)
    if not writing:
        return Account(0, name, "contestant")

    def write(db: Connection) -> Account:
        if account := accounts.find(db, "name", name):
            return account
        daemon.audit(db, caller, "add user", name)
        return accounts.add(db, name)

    return await daemon.db.write(write)


async def add(daemon: Daemon, actor: Account, wanted: Edit) -> Account:
    def write(db: Connection) -> Account:
        account = _edited(db, Account(0, "", "contestant"), wanted)
        account = accounts.add(db, account.name, account.role, account.uid)
        daemon.audit(db, actor, "add user", _described(account))
        return account

    return with_unix_rights(daemon, await daemon.db.write(write))


async def edit(daemon: Daemon, actor: Account, name: str, wanted: Edit) -> Account:
    def write(db: Connection) -> Account:
        account = _edited(db, named(db, name), wanted)
        accounts.update(db, account)
        daemon.audit(db, actor, "edit user", f"{name} is now {_described(account)}")
        return account

    return with_unix_rights(daemon, await daemon.db.write(write))


async def delete(daemon: Daemon, actor: Account, name: str) -> int:
    """Returns how many submissions went with the account."""

    def write(db: Connection) -> list[int]:
        account = named(db, name)
        if account.id == actor.id:
            raise conflict("you cannot delete your own account")
        ids = accounts.delete(db, account)
        daemon.audit(db, actor, "delete user", f"{account.name}, with {len(ids)} submissions")
        return ids

    ids = await daemon.db.write(write, heavy=True)
    daemon.changed(ids)
    return len(ids)


def _edited(db: Connection, account: Account, wanted: Edit) -> Account:
    account = replace(
        account, **{name: value for name, value in asdict(wanted).items() if value is not UNSET}
    )
    check_name(account.name)
    if (other := accounts.find(db, "name", account.name)) and other.id != account.id:
        raise conflict(f"there is already a user {other.name}")
    if (
        account.uid is not None
        and (other := accounts.find(db, "uid", account.uid))
        and other.id != account.id
    ):
        raise conflict(f"uid {account.uid} is linked to {other.name}; unlink or delete that user first")
    return account


def _described(account: Account) -> str:
    return f"{account.name}, {account.role}" + ("" if account.uid is None else f", uid {account.uid}")


def _first_sight(db: Connection, uid: int) -> Account:
    """Never an existing account of the same name: a name alone grants nothing."""
    if account := accounts.find(db, "uid", uid):
        return account
    login = f"uid{uid}"
    with suppress(KeyError):
        login = name if _NAME.fullmatch(name := pwd.getpwuid(uid).pw_name) else login
    names = (login if number == 1 else f"{login}-{number}" for number in count(1))
    account = accounts.add(db, next(name for name in names if not accounts.find(db, "name", name)), uid=uid)
    log("first_sight", user=account.name, uid=uid)
    return account
