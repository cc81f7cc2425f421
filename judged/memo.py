"""Values that are slow to derive, kept in the cache folder under a hash of what they come from."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import DecodeError, msgpack

from judged.errors import JudgeError
from judged.folders import cache_folder

T = TypeVar("T")


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgpack.encode(parts, order="deterministic")).hexdigest()


def remembered(
    key: str, shape: type[T], make: Callable[[], T], holds: Callable[[T], bool] = lambda value: True
) -> T:
    """What `make` last returned for this key, if that still `holds`. With no usable cache it is made anew."""
    with suppress(JudgeError, OSError, DecodeError, UnicodeDecodeError):
        if holds(value := msgpack.decode((cache_folder() / "memo" / key).read_bytes(), type=shape)):
            return value
    value = make()
    with suppress(JudgeError, OSError, OverflowError):  # the last from a number beyond 64 bits
        encoded = msgpack.encode(value)
        (folder := cache_folder() / "memo").mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(encoded)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, folder / key)
    return value
