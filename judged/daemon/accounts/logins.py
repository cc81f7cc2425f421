"""Logging in over the network, and the admin's work on passwords."""

import hashlib
import secrets
from collections.abc import Mapping
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from judged.daemon.accounts import passwords, users
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal
from judged.log import log, log_sparingly
from judged.store import logins
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.logins import Hashed

DAY_MS = 86_400_000


class Credentials(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(max_length=200)]
    password: Annotated[str, Meta(max_length=passwords.LONGEST)]


class Session(Struct, frozen=True):
    token: str
    user: str
    expires_ms: int


class NewPassword(Struct, frozen=True):
    text: str
    hashed: Hashed | None  # None: the account has this one already


async def log_in(daemon: Daemon, given: Credentials, address: str, days: int) -> Session:
    name, token = given.name.strip(), secrets.token_urlsafe(32)
    stored = logins.password(daemon.db.reader, name)
    wrong = Refusal(401, "wrong_password", "wrong user name or password")

    async def check() -> bool:
        right = await passwords.matches(given.password, stored)
        if not right:  # a name that nobody has may be a password in the wrong field
            log_sparingly("login_failed", address, user=name if stored else None, address=address)
        return right

    def write(db: Connection) -> Session:
        if logins.password(db, name) != stored:  # it was reset while this attempt stood in line
            raise wrong
        account, expires_ms = users.named(db, name), daemon.clock() + days * DAY_MS
        logins.add_session(db, _digest(token), account, expires_ms)
        log("login", user=account.name, address=address)
        return Session(token, account.name, expires_ms)

    likely = passwords.probably_matches(given.password, stored)
    if not await daemon.throttle.attempt(address, name, check, likely):
        raise wrong
    return await daemon.db.write(write)


def account_of(daemon: Daemon, token: str) -> Account | None:
    account = logins.account_of(daemon.db.reader, _digest(token), daemon.clock())
    return users.with_unix_rights(daemon, account) if account else None


async def log_out(daemon: Daemon, token: str) -> None:
    await daemon.db.write(partial(logins.end_session, digest=_digest(token)))


async def reset(daemon: Daemon, actor: Account, name: str, chosen: str | None) -> Credentials:
    """Sets the password, or a generated one, and ends the account's sessions."""
    text = passwords.generate() if chosen is None else chosen
    hashed = await passwords.hashed(text, generated=chosen is None)

    def write(db: Connection) -> Credentials:
        account = users.named(db, name)
        logins.set_password(db, account, hashed)
        daemon.audit(db, actor, "set password", account.name)
        return Credentials(account.name, text)

    return await daemon.db.write(write)


async def prepare(daemon: Daemon, given: Mapping[str, str | None], renew: bool) -> dict[str, NewPassword]:
    """The slow part of an import, by user name. Only `renew` replaces a password with a generated one.

    They are hashed one at a time, so that teams who are logging in meanwhile get their turns.
    """
    prepared = {}
    for name, text in given.items():
        stored = logins.password(daemon.db.reader, name)
        if text and stored and await passwords.matches(text, stored):
            prepared[name] = NewPassword(text, None)
        elif text or renew or not stored:
            new = text or passwords.generate()
            prepared[name] = NewPassword(new, await passwords.hashed(new, generated=not text))
    return prepared


def store(db: Connection, prepared: Mapping[str, NewPassword]) -> None:
    for name, new in prepared.items():
        if new.hashed:
            logins.set_password(db, users.named(db, name), new.hashed)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
