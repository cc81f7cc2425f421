"""Read which files the dynamic loader opens for a program or a library.

`ldd` would say too, but it starts the loader on a file that a contestant may have written.
"""

import os
import struct
from contextlib import suppress

from msgspec import Struct

MAGIC = b"\x7fELF"
_LITTLE_ENDIAN_64 = MAGIC + b"\x02\x01"
_PT_LOAD, _PT_DYNAMIC, _PT_INTERP = 1, 2, 3
_DT_NEEDED, _DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 1, 5, 15, 29
_MOST = 256  # segments, entries or folders; a real file has a few dozen


class Linkage(Struct, frozen=True):
    """The libraries that a file needs, and where it says to look for them."""

    libraries: tuple[str, ...] = ()  # names to search for, or paths; the loader itself is one
    folders: tuple[str, ...] = ()  # searched before the system's; they may hold $ORIGIN


def linkage(path: str) -> Linkage:
    """What a file is linked with. That is nothing for one that is static, malformed or no ELF."""
    with suppress(OSError, struct.error, OverflowError, StopIteration), open(path, "rb") as file:

        def read(offset: int, size: int) -> bytes:
            return os.pread(file.fileno(), size, offset)

        def text(offset: int) -> str:
            return os.fsdecode(read(offset, 4096).partition(b"\0")[0])

        if not (header := read(0, 64)).startswith(_LITTLE_ENDIAN_64):
            return Linkage()
        table, count = struct.unpack_from("<Q16xH", header, 32)
        segments = list(struct.iter_unpack("<I4xQQ8xQ16x", read(table, 56 * min(count, _MOST))))
        loader = [text(offset) for kind, offset, _, _ in segments if kind == _PT_INTERP]
        dynamic = next(
            read(at, min(size, 16 * _MOST)) for kind, at, _, size in segments if kind == _PT_DYNAMIC
        )
        entries = list(struct.iter_unpack("<QQ", dynamic))
        address = next(value for tag, value in entries if tag == _DT_STRTAB)
        strings = next(
            offset + address - start
            for kind, offset, start, size in segments
            if kind == _PT_LOAD and start <= address < start + size
        )
        needed = [text(strings + value) for tag, value in entries if tag == _DT_NEEDED]
        search = ":".join(text(strings + value) for tag, value in entries if tag in (_DT_RPATH, _DT_RUNPATH))
        return Linkage((*loader, *needed), tuple(filter(None, search.split(":")))[:16])
    return Linkage()
