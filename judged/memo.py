"""The one cache of small values that are slow to derive, such as a file's hash or where a compiler lives.

Each value is a file in the cache folder, named by a hash of all that it comes from. It carries a checksum, so
a damaged one is made again. With no usable cache folder, everything is simply made anew.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError, msgpack

from judged.errors import JudgeError
from judged.folders import cache_folder

T = TypeVar("T")
Stamp = tuple[int, ...]

_MOST_IN_A_FOLDER = 256  # of 256 folders
_SECOND_NS = 1_000_000_000


def key_of(*parts: object) -> str:
    """A hash of plain values and structs, in hex."""
    return hashlib.sha256(msgpack.encode(parts, order="deterministic")).hexdigest()


def remembered(
    key: str, shape: type[T], make: Callable[[], T], holds: Callable[[T], bool] = lambda value: True
) -> T:
    """What `make` last returned for this key, if that still `holds`; else what it returns now."""
    with suppress(JudgeError, OSError, DecodeError):
        kept = path_of(key).read_bytes()
        if kept[:4] == _checksum(kept[4:]) and holds(value := msgpack.decode(kept[4:], type=shape)):
            return value
    value = make()
    with suppress(JudgeError, OSError, OverflowError):  # the last from a number beyond 64 bits
        encoded = msgpack.encode(value)
        path = path_of(key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_room(path.parent)
        path.write_bytes(_checksum(encoded) + encoded)
    return value


def stamp_of(status: os.stat_result) -> Stamp:
    """What differs once a file has been changed or replaced. No user can set the change time."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def fact_about(path: str, read: Callable[[str], str], keep_from: int) -> str:
    """What `read` says of a file, remembered for as long as the file provably has not changed.

    Below `keep_from` bytes a file is read as fast as looked up, so only this process remembers.
    """
    status = os.stat(path)
    # A second write within one tick of the file system's clock would leave the times as they are.
    tick_ns = _SECOND_NS // 20 if status.st_ctime_ns % _SECOND_NS else 3 * _SECOND_NS
    if time.time_ns() - status.st_ctime_ns < tick_ns:
        return read(path)
    return _fact(path, read, stamp_of(status), status.st_size >= keep_from)


def hash_of(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file, in hex, always by reading it."""
    with open(path, "rb", buffering=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def known_hash_of(path: str) -> str:
    """As `hash_of`, but a file is read only once for each change."""
    return fact_about(path, hash_of, keep_from=32 << 10)


@lru_cache(maxsize=1 << 16)
def _fact(path: str, read: Callable[[str], str], stamp: Stamp, keep: bool) -> str:
    return remembered(key_of(read.__name__, stamp), str, lambda: read(path)) if keep else read(path)


def path_of(key: str) -> Path:
    """The file that holds a value."""
    return cache_folder().joinpath("memo", key[:2], key)


def _checksum(encoded: bytes) -> bytes:
    return zlib.crc32(encoded).to_bytes(4)


def _make_room(folder: Path) -> None:
    """Removes the older half of a folder that is full."""
    if len(os.listdir(folder)) >= _MOST_IN_A_FOLDER:
        for path in sorted(folder.iterdir(), key=os.path.getmtime)[: _MOST_IN_A_FOLDER // 2]:
            path.unlink()
