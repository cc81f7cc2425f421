"""Content hashes of files, remembered for as long as a file provably has not changed.

A hash is reused when the device, inode, size, modification time and change time are all the same. No user
can set the change time, and a hash is kept only if that time was safely in the past when the file was read.
"""

import hashlib
import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from judged.folders import cache_folder
from judged.packages.model import File

_WORTH_KEEPING = 32 << 10  # a smaller file is hashed as fast as it is looked up
_SLOTS = 1 << 16  # by inode, so the cache on disk never needs pruning
_SECOND_NS = 1_000_000_000


def digest(file: File) -> str:
    """The SHA-256 of the file's present content, in hex."""
    status = os.stat(file.path)
    # A second write within one tick of the file system's clock would leave the times as they are.
    tick_ns = _SECOND_NS // 20 if status.st_ctime_ns % _SECOND_NS else 3 * _SECOND_NS
    if time.time_ns() - status.st_ctime_ns < tick_ns:
        return _hash(file.path)
    stamp = f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return _remembered(file.path, stamp, status.st_ino % _SLOTS if status.st_size >= _WORTH_KEEPING else None)


@lru_cache(maxsize=_SLOTS)
def _remembered(path: str, stamp: str, slot: int | None) -> str:
    if slot is None:
        return _hash(path)
    # The entry is a symlink's text, which is written and read whole in one call.
    with suppress(OSError):
        known, _, value = os.readlink(_entry(slot)).partition("=")
        if known == stamp:
            return value
    value = _hash(path)
    with suppress(OSError):
        entry = _entry(slot)
        entry.parent.mkdir(exist_ok=True)
        entry.unlink(missing_ok=True)
        entry.symlink_to(f"{stamp}={value}")
    return value


def _entry(slot: int) -> Path:
    return cache_folder() / f"digests/{slot}"


def _hash(path: str) -> str:
    state = hashlib.sha256()
    with open(path, "rb", buffering=0) as stream:
        while chunk := stream.read(1 << 16):
            state.update(chunk)
    return state.hexdigest()
