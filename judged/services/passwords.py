"""Passwords: making, hashing and checking them, and slowing guessers down.

No account is ever locked: failures count against the address that they came from. Attempts from there stand
in line, and once it has failed too often each failure holds the line up for a moment.
"""

import asyncio
import hashlib
import os
import re
import secrets
import time
import unicodedata
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from judged.errors import InputError
from judged.sandbox import default_jobs
from judged.schema.accounts import LONGEST_PASSWORD
from judged.schema.teams import TeamImport
from judged.services.refusals import Refusal
from judged.store import accounts
from judged.store.accounts import Origin, StoredPassword
from judged.store.database import Connection

_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another on paper
_ARGON2 = PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)
# Argon2 lets go of the GIL. Few threads at a low priority leave the cores to judging when everyone logs in.
_THREADS = ThreadPoolExecutor(max(1, default_jobs() // 4), "passwords", initializer=os.nice, initargs=(5,))


def generate() -> str:
    """A new password of 59 bits, such as k7mp-x2qd-hw9c."""
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))


async def hashed(password: str, generated: bool, origin: Origin) -> StoredPassword:
    if not 0 < len(password) <= LONGEST_PASSWORD:
        raise InputError(f"a password has 1 to {LONGEST_PASSWORD} characters")
    spelled = _spelled(password, generated)
    hash = await asyncio.get_running_loop().run_in_executor(_THREADS, _ARGON2.hash, spelled)
    return StoredPassword(hash, _hint(hash, spelled) if generated else None, origin)


async def matches(password: str, stored: StoredPassword | None) -> bool:
    """Checks a password. It takes as long with none stored, so that time does not tell which names exist."""

    def check() -> bool:
        if stored is None:
            _ARGON2.hash(password)
            return False
        with suppress(VerifyMismatchError):
            return _ARGON2.verify(stored.hash, _spelled(password, stored.hint is not None))
        return False

    return await asyncio.get_running_loop().run_in_executor(_THREADS, check)


def probably_matches(password: str, stored: StoredPassword | None) -> bool:
    """A quick test that one wrong guess in 65,536 passes.

    It tells a team from a guesser at the same address. Only a generated password can spare the 16 bits.
    """
    if stored is None or stored.hint is None:
        return False
    return secrets.compare_digest(stored.hint, _hint(stored.hash, _spelled(password, generated=True)))


class NewPassword(NamedTuple):
    text: str
    hashed: StoredPassword | None  # None: the account has this one already


async def for_import(
    db: Connection, given: Mapping[str, str | None], wanted: TeamImport
) -> tuple[dict[str, NewPassword], list[str]]:
    """The passwords that an import hands out, by user name, and who keeps another than the file's.

    They are hashed one at a time, so that teams who are logging in meanwhile get their turns.
    """
    new, kept, renew = {}, [], wanted.passwords == "all"
    for name, text in given.items():
        stored = accounts.password(db, name)
        if text and stored and await matches(text, stored):
            new[name] = NewPassword(text, None)
        elif text and stored and stored.origin == "set" and not renew:
            kept.append(name)
        elif text:
            new[name] = NewPassword(text, await hashed(text, generated=False, origin="imported"))
        elif renew or not stored or stored.origin == "unsaved":
            text = generate()
            origin: Origin = "unsaved" if wanted.will_confirm else "imported"
            new[name] = NewPassword(text, await hashed(text, generated=True, origin=origin))
    return new, kept


def _hint(hash: str, spelled: str) -> bytes:
    return hashlib.sha256((hash + spelled).encode()).digest()[:2]


def _spelled(password: str, generated: bool) -> str:
    """What is hashed. One that is copied from a slip may be in either case, with or without its hyphens."""
    return re.sub(r"[\s-]", "", password).lower() if generated else unicodedata.normalize("NFKC", password)


PasswordCheck = Callable[[], Awaitable[bool]]

FORGOTTEN_SECONDS = 900
_LONGEST_LINE = 1000
_MOST_REMEMBERED = 50_000


@dataclass
class _LoginLine:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: int = 0
    failures: int = 0
    failed_at: float = 0

    def recent_failures(self) -> int:
        return self.failures if time.monotonic() - self.failed_at < FORGOTTEN_SECONDS else 0


class _LoginLines:
    def __init__(self, free_failures: int, pause_seconds: float, longest_slowed: int) -> None:
        self._free_failures = free_failures
        self._pause_seconds = pause_seconds
        self._longest_slowed = longest_slowed
        self._lines: OrderedDict[str, _LoginLine] = OrderedDict()  # the one used longest ago is first

    def slowed(self, key: str) -> bool:
        return key in self._lines and self._lines[key].recent_failures() > self._free_failures

    async def attempt(self, key: str, check: PasswordCheck) -> bool:
        line = self._lines.setdefault(key, _LoginLine())
        self._lines.move_to_end(key)
        if len(self._lines) > _MOST_REMEMBERED:
            self._lines.popitem(last=False)
        crowded = Refusal(429, "rate_limited", "too many logins are being tried from your address; wait", 5)
        if line.waiting >= _LONGEST_LINE:
            raise crowded
        line.waiting += 1
        try:
            async with line.turn:
                if self.slowed(key) and line.waiting > self._longest_slowed:
                    raise crowded  # or a burst would last for hours
                if await check():
                    return True
                line.failures, line.failed_at = line.recent_failures() + 1, time.monotonic()
                await asyncio.sleep(self._pause_seconds * self.slowed(key))
                return False
        finally:
            line.waiting -= 1


class Throttle:
    """Slows guessing down, and locks nobody out."""

    def __init__(self) -> None:
        self._names = _LoginLines(free_failures=5, pause_seconds=1, longest_slowed=10)
        # Its one attempt at a time also makes addresses take turns at hashing. A room may share an address.
        self._addresses = _LoginLines(free_failures=100, pause_seconds=0.1, longest_slowed=100)
        self._likely = _LoginLines(free_failures=5, pause_seconds=1, longest_slowed=10)

    async def attempt(self, address: str, name: str, check: PasswordCheck, likely: bool) -> bool:
        """What `check` says. A `likely` attempt does not stand behind the guessers of its address."""
        key = f"{address} {name.casefold()[:64]}"
        if likely:
            return await self._likely.attempt(key, check)
        right = await self._names.attempt(key, partial(self._addresses.attempt, address, check))
        if not right and self._names.slowed(key):
            raise Refusal(429, "rate_limited", "wrong user name or password; attempts are now slowed down", 1)
        return right
