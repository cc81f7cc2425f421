"""Making, hashing and checking passwords."""

import asyncio
import hashlib
import os
import re
import secrets
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from judged.errors import InputError
from judged.sandbox import default_jobs
from judged.store.logins import Hashed

LONGEST = 200
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another on paper
_ARGON2 = PasswordHasher(time_cost=2, memory_cost=19 << 10, parallelism=1)
# Argon2 lets go of the GIL. Few threads at a low priority leave the cores to judging when everyone logs in.
_THREADS = ThreadPoolExecutor(max(1, default_jobs() // 4), "passwords", initializer=os.nice, initargs=(5,))


def generate() -> str:
    """59 bits, such as k7mp-x2qd-hw9c."""
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))


async def hashed(password: str, generated: bool) -> Hashed:
    if not 0 < len(password) <= LONGEST:
        raise InputError(f"a password has 1 to {LONGEST} characters")
    spelled = _spelled(password, generated)
    hash = await asyncio.get_running_loop().run_in_executor(_THREADS, _ARGON2.hash, spelled)
    return Hashed(hash, _hint(hash, spelled) if generated else None)


async def matches(password: str, stored: Hashed | None) -> bool:
    """It takes as long with nothing stored, so that the time does not tell which names exist."""

    def check() -> bool:
        if stored is None:
            _ARGON2.hash(password)
            return False
        with suppress(VerifyMismatchError):
            return _ARGON2.verify(stored.hash, _spelled(password, stored.hint is not None))
        return False

    return await asyncio.get_running_loop().run_in_executor(_THREADS, check)


def probably_matches(password: str, stored: Hashed | None) -> bool:
    """A quick test that one wrong guess in 65,536 passes.

    It tells a team from a guesser at the same address. Only a generated password can spare the 16 bits.
    """
    if stored is None or stored.hint is None:
        return False
    return secrets.compare_digest(stored.hint, _hint(stored.hash, _spelled(password, generated=True)))


def _hint(hash: str, spelled: str) -> bytes:
    return hashlib.sha256((hash + spelled).encode()).digest()[:2]


def _spelled(password: str, generated: bool) -> str:
    """One that is copied from a slip may be in either case, with or without its hyphens."""
    return re.sub(r"[\s-]", "", password).lower() if generated else unicodedata.normalize("NFKC", password)
