"""Facts that take reading a whole file, remembered for as long as it provably has not changed.

A fact is reused when the device, inode, size, modification time and change time are all the same. No user
can set the change time, and a fact is kept only if that time was safely in the past when the file was read.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from judged.folders import cache_folder
from judged.packages.model import File

_WORTH_KEEPING = {"digests": 32 << 10, "line-ends": 256 << 10}  # a smaller file is read as fast as looked up
_SLOTS = 1 << 16  # by inode, so the cache on disk never needs pruning
_SECOND_NS = 1_000_000_000


def digest(file: File) -> str:
    """The SHA-256 of the file's present content, in hex."""
    return _fact("digests", hash_of, file.path)


def holds_cr(path: str) -> bool:
    return _fact("line-ends", _find_cr, path) == "CR"


def _fact(kind: str, read: Callable[[str], str], path: str) -> str:
    status = os.stat(path)
    # A second write within one tick of the file system's clock would leave the times as they are.
    tick_ns = _SECOND_NS // 20 if status.st_ctime_ns % _SECOND_NS else 3 * _SECOND_NS
    if time.time_ns() - status.st_ctime_ns < tick_ns:
        return read(path)
    stamp = f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    slot = f"{kind}/{status.st_ino % _SLOTS}" if status.st_size >= _WORTH_KEEPING[kind] else None
    return _remembered(read, path, stamp, slot)


@lru_cache(maxsize=_SLOTS)
def _remembered(read: Callable[[str], str], path: str, stamp: str, slot: str | None) -> str:
    if slot is None:
        return read(path)
    # The entry is a symlink's text, which is written and read whole in one call.
    with suppress(OSError):
        known, _, value = os.readlink(cache_folder() / slot).partition("=")
        if known == stamp:
            return value
    value = read(path)
    with suppress(OSError):
        entry = cache_folder() / slot
        entry.parent.mkdir(exist_ok=True)
        entry.unlink(missing_ok=True)
        entry.symlink_to(f"{stamp}={value}")
    return value


def hash_of(path: str | os.PathLike[str]) -> str:
    """As `digest`, but always by reading the file."""
    with open(path, "rb", buffering=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _find_cr(path: str) -> str:
    with open(path, "rb", buffering=0) as stream:
        return "CR" if any(b"\r" in chunk for chunk in iter(partial(stream.read, 1 << 16), b"")) else ""
