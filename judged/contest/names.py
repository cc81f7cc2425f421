"""Ids and labels. They go into feeds, addresses and file names."""

import hashlib
import re
import unicodedata

from judged.errors import InputError

LONGEST_NAME = 200  # of a team or a person
_IDENTIFIER = re.compile(r"(?![.-])[A-Za-z0-9_.-]{1,36}(?<!\.)")  # as CLICS has it; also a safe file name


def check_identifier(value: str, what: str) -> None:
    if not _IDENTIFIER.fullmatch(value):
        raise InputError(f"{value!r} cannot be {what}; use up to 36 letters, digits, '_', '-' and '.'")


def identifier(name: str) -> str:
    """An id for a name. Where it must drop characters, a hash keeps different names apart."""
    name = unicodedata.normalize("NFC", name.casefold())
    if _IDENTIFIER.fullmatch(name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", letters) or ["team"]
    return f"{'-'.join(words)[:27]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def label(index: int) -> str:
    """A to Z, then AA."""
    return (label(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
