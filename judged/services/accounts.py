"""Accounts: who a caller is, logging in, and the admin's work on users and passwords."""

import grp
import hashlib
import hmac
import os
import pwd
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from msgspec import UNSET
from msgspec.structs import asdict, replace

from judged.errors import InputError
from judged.log import log, log_sparingly
from judged.schema.accounts import (
    ANONYMOUS,
    Account,
    AccountEdit,
    Credentials,
    DeletedAccount,
    PasswordChange,
    SavedSlips,
    Session,
    Slip,
)
from judged.services import passwords, permissions
from judged.services.events import Service
from judged.services.passwords import Throttle
from judged.services.refusals import Refusal, conflict, forbidden, not_found
from judged.store import accounts, teams
from judged.store.accounts import StoredPassword
from judged.store.database import Connection

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_DAY_MS = 86_400_000
_MOST_PROOFS = 10_000
_SHORTEST_OWN_PASSWORD = 8
_VOUCHED = "campus."  # begins the token of a login that another system has vouched for: it is never staff


@dataclass
class Accounts(Service):
    admin_group: str | None  # a Unix group whose members are admins
    url: str = ""  # of the pages, for slips
    campus_sign_in: bool = False  # whether the pages offer it
    _throttle: Throttle = field(default_factory=Throttle)
    _proof_key: bytes = field(default_factory=secrets.token_bytes)
    _proofs: dict[tuple[str, str], bytes] = field(default_factory=dict)  # by address and name, oldest first

    # Who is calling

    async def of_uid(self, uid: int) -> Account:
        """The account that is linked to a Unix user. It is made on first sight."""
        account = self.db.recall(accounts.find, "uid", uid)
        return self.with_unix_rights(account or await self.db.write(lambda db: _first_sight(db, uid)))

    def of_token(self, token: str) -> Account | None:
        account = accounts.of_session(self.db.reader, token_digest(token), self.clock())
        if account and token.startswith(_VOUCHED):
            return Account(account.id, account.name, "contestant", None)
        return self.with_unix_rights(account) if account else None

    async def of_password(self, given: Credentials, address: str) -> Account:
        """The account of a tool that sends its password with every request.

        A password that was right from this address is taken again without the slow hash. A wrong one ends
        that, or the quick answer would let a guesser skip the line.
        """
        name = given.name.strip()
        key, (account, hash) = (address, name.casefold()), self.with_password(name)
        proof = hmac.digest(self._proof_key, f"{hash} {given.password}".encode(), "sha256")
        if not hmac.compare_digest(self._proofs.pop(key, b""), proof):
            stored = await self._checked(given, address)
            if stored.origin == "unsaved":
                await self.db.write(lambda db: accounts.mark_saved(db, [name]))
        if account is None or self.with_password(name) != (account, hash):  # reset while this stood in line
            raise _wrong_password()
        self._proofs[key] = proof
        if len(self._proofs) > _MOST_PROOFS:
            del self._proofs[next(iter(self._proofs))]
        return account

    def with_password(self, name: str) -> tuple[Account | None, str | None]:
        """An account and the hash of its password, by which to tell whether either has changed."""
        account, stored = accounts.find(self.db.reader, "name", name), accounts.password(self.db.reader, name)
        return self.with_unix_rights(account) if account else None, stored.hash if stored else None

    async def acting_as(self, caller: Account, name: str, writing: bool) -> Account:
        """The account that an admin acts as. A new name is stored only when there is something to store."""
        if not permissions.may(caller, "operate"):
            raise forbidden("only an admin may act as another user")
        if account := accounts.find(self.db.reader, "name", name):
            return self.with_unix_rights(account)
        check_name(name)
        if not writing:
            return Account(0, name, "contestant", None)

        def write(db: Connection) -> Account:
            if account := accounts.find(db, "name", name):
                return account
            self.events.audit(db, caller, "add user", name)
            return accounts.add(db, name)

        return await self.db.write(write)

    def with_unix_rights(self, account: Account) -> Account:
        """The account, as an admin if its Unix user is one. Leaving the admin group takes effect at once."""
        if account.uid is None or account.role == "admin":
            return account
        admin = account.uid in (0, os.geteuid())
        if self.admin_group:
            with suppress(KeyError):
                user, members = pwd.getpwuid(account.uid), grp.getgrnam(self.admin_group)
                admin |= members.gr_gid in os.getgrouplist(user.pw_name, user.pw_gid)
        return replace(account, role="admin") if admin else account

    # Logging in

    async def log_in(self, given: Credentials, address: str, days: int) -> Session:
        name = given.name.strip()
        stored = await self._checked(given, address)

        def write(db: Connection) -> Session:
            current = accounts.password(db, name)
            if not (current and current.hash == stored.hash):  # reset while this stood in line
                raise _wrong_password()
            accounts.mark_saved(db, [name])
            return self._start(db, account_named(db, name), address, days)

        return await self.db.write(write)

    async def log_in_vouched(self, name: str, address: str, days: int) -> Session:
        """Logs in the student whom the campus names, by user name or by email."""

        def write(db: Connection) -> Session:
            found = accounts.listed_as(db, name)
            if len(found) != 1 or self.with_unix_rights(found[0]).role != "contestant":
                log_sparingly("login_unlisted", address, user=name, address=address)
                why = "stands for several people" if len(found) > 1 else "is no student"
                raise Refusal(403, "not_listed", f"{name} {why} on the class lists here; tell your lecturer")
            return self._start(db, found[0], address, days, _VOUCHED)

        return await self.db.write(write)

    def _start(self, db: Connection, account: Account, address: str, days: int, prefix: str = "") -> Session:
        token, expires_ms = prefix + secrets.token_urlsafe(32), self.clock() + days * _DAY_MS
        accounts.add_session(db, token_digest(token), account, expires_ms)
        log("login", user=account.name, address=address)
        return Session(token, account.name, expires_ms)

    async def _checked(self, given: Credentials, address: str) -> StoredPassword:
        """The stored password, if the given one matches it. Guessers are slowed down."""
        name = given.name.strip()
        stored = accounts.password(self.db.reader, name)

        async def check() -> bool:
            right = await passwords.matches(given.password, stored)
            if not right:  # a name that nobody has may be a password in the wrong field
                log_sparingly("login_failed", address, user=name if stored else None, address=address)
            return right

        likely = passwords.probably_matches(given.password, stored)
        if not (await self._throttle.attempt(address, name, check, likely) and stored):
            raise _wrong_password()
        return stored

    async def log_out(self, account: Account, token: str) -> None:
        def write(db: Connection) -> None:
            accounts.end_session(db, token_digest(token))
            self.events.emit(db, "account", account=account.id)

        await self.db.write(write)

    async def change_password(
        self, account: Account, wanted: PasswordChange, address: str, token: str
    ) -> None:
        """Sets the caller's own password, and ends all their logins but the one with this token."""
        if len(wanted.new) < _SHORTEST_OWN_PASSWORD:
            raise InputError(f"choose a password of at least {_SHORTEST_OWN_PASSWORD} characters")
        wrong = Refusal(403, "wrong_password", "that is not your present password")
        try:
            old = await self._checked(Credentials(account.name, wanted.old), address)
        except Refusal as refusal:
            raise (wrong if refusal.status == 401 else refusal) from None
        new = await passwords.hashed(wanted.new, generated=False, origin="set")

        def write(db: Connection) -> None:
            if not ((current := accounts.password(db, account.name)) and current.hash == old.hash):
                raise wrong
            accounts.set_password(db, account, new, token_digest(token))
            self.events.emit(db, "account", account=account.id)
            log("password_changed", user=account.name, address=address)

        await self.db.write(write)

    # The admin's work

    async def every(self, actor: Account) -> list[Account]:
        permissions.require(actor, "operate")
        return await self.db.read(lambda db: [self.with_unix_rights(one) for one in accounts.every(db)])

    async def add(self, actor: Account, wanted: AccountEdit) -> Account:
        permissions.require(actor, "operate")

        def write(db: Connection) -> Account:
            account = _edited(db, ANONYMOUS, wanted)
            account = accounts.add(db, account.name, account.role, account.uid)
            self.events.audit(db, actor, "add user", _described(account))
            return account

        return self.with_unix_rights(await self.db.write(write))

    async def edit(self, actor: Account, name: str, wanted: AccountEdit) -> Account:
        permissions.require(actor, "operate")

        def write(db: Connection) -> Account:
            account = _edited(db, account_named(db, name), wanted)
            accounts.update(db, account)
            self.events.emit(db, "account", account=account.id)
            self.events.audit(db, actor, "edit user", f"{name} is now {_described(account)}")
            return account

        return self.with_unix_rights(await self.db.write(write))

    async def delete(self, actor: Account, name: str) -> DeletedAccount:
        """Deletes an account with its submissions."""
        permissions.require(actor, "operate")

        def write(db: Connection) -> DeletedAccount:
            account = account_named(db, name)
            if account.id == actor.id:
                raise conflict("you cannot delete your own account")
            for contest in accounts.contests_of(db, account):
                self.events.emit(db, "contest", contest)
            gone = accounts.delete(db, account)
            self.events.emit(db, "results")
            self.events.emit(db, "account", account=account.id)
            self.events.audit(db, actor, "delete user", f"{account.name}, with {gone} submissions")
            return DeletedAccount(name, gone)

        return await self.db.write(write, heavy=True)

    async def set_password(self, actor: Account, name: str, chosen: str | None) -> Slip:
        """Sets the password, or a generated one, and ends the account's logins."""
        self._check_resettable(self.db.reader, actor, name)
        text = passwords.generate() if chosen is None else chosen
        hashed = await passwords.hashed(text, generated=chosen is None, origin="set")

        def write(db: Connection) -> Slip:
            account = self._check_resettable(db, actor, name)
            accounts.set_password(db, account, hashed)
            self.events.emit(db, "account", account=account.id)
            for contest in accounts.contests_of(db, account) or (None,):
                self.events.audit(db, actor, "set password", account.name, contest)
            return Slip(account.name, text, *teams.latest_names(db, account.id), self.url)

        return await self.db.write(write)

    def _check_resettable(self, db: Connection, actor: Account, name: str) -> Account:
        """The account, if the actor may set its password, and so see all that the account can.

        A jury may do that for a contestant who takes part in no contest but theirs.
        """
        if permissions.may(actor, "operate"):
            return account_named(db, name)
        account = accounts.find(db, "name", name)
        plain = account and not permissions.is_staff(self.with_unix_rights(account))
        permissions.require_everywhere(
            actor, "direct", accounts.contests_of(db, account) if account and plain else ()
        )
        return account_named(db, name)

    async def confirm_saved(self, actor: Account, saved: SavedSlips) -> SavedSlips:
        """Notes that the passwords of an import are written down, so that the next one leaves them alone."""
        permissions.require(actor, "set up")
        await self.db.write(lambda db: accounts.mark_saved(db, saved.users))
        return saved


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a user name; use up to 64 letters, digits and . _ @ + -")


def account_named(db: Connection, name: str) -> Account:
    if (account := accounts.find(db, "name", name)) is None:
        raise not_found(f"user {name}")
    return account


def _edited(db: Connection, account: Account, wanted: AccountEdit) -> Account:
    account = replace(
        account, **{name: value for name, value in asdict(wanted).items() if value is not UNSET}
    )
    check_name(account.name)
    if (other := accounts.find(db, "name", account.name)) and other.id != account.id:
        raise conflict(f"there is already a user {other.name}")
    other = None if account.uid is None else accounts.find(db, "uid", account.uid)
    if other and other.id != account.id:
        raise conflict(f"uid {account.uid} is linked to {other.name}; unlink or delete that user first")
    return account


def _described(account: Account) -> str:
    return f"{account.name}, {account.role}" + ("" if account.uid is None else f", uid {account.uid}")


def _first_sight(db: Connection, uid: int) -> Account:
    """Makes a Unix user's account. It never takes over one of the same name: a name alone grants nothing."""
    if account := accounts.find(db, "uid", uid):
        return account
    login = f"uid{uid}"
    with suppress(KeyError):
        login = name if _NAME.fullmatch(name := pwd.getpwuid(uid).pw_name) else login
    names = (login if number == 1 else f"{login}-{number}" for number in count(1))
    account = accounts.add(db, next(name for name in names if not accounts.find(db, "name", name)), uid=uid)
    log("first_sight", user=account.name, uid=uid)
    return account


def _wrong_password() -> Refusal:
    return Refusal(401, "wrong_password", "wrong user name or password")


def token_digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
