"""Zip files of sources. An export holds three entries for each submission, too many for `zipfile`."""

import re
import struct
import time
import zlib
from collections.abc import Callable, Iterable, Iterator

from judged.source import Source

_LEAST_PACKED = 1 << 16  # bytes; starting the compressor costs more than sending a smaller file
_LARGEST = 0xFFFF_FFFF  # in a field of four bytes, where it also says that the zip64 record has the value
_VERSION, _UTF8_NAME = 45, 1 << 11
_ENTRY = struct.Struct("<5H3LH")  # the part that a file's two headers share
_LISTED = struct.Struct("<4H2L")
_NO_NAMES = frozenset(("", ".", ".."))
_UNSAFE = re.compile(r"^[.-]|[^\w.+-]")


def zipped(files: Iterable[tuple[str, bytes]], at_ms: int) -> Iterator[bytes]:
    """The pieces of a zip file. If `files` fails, the directory is missing, so it cannot pass for whole."""
    year, month, day, hour, minute, second, *_ = time.localtime(at_ms // 1000)
    dated = hour << 11 | minute << 5 | second // 2, min(max(year - 1980, 0), 127) << 9 | month << 5 | day
    directory, count, offset = bytearray(), 0, 0
    for path, content in files:
        name, packed = path.encode(), len(content) >= _LEAST_PACKED
        data = zlib.compress(content, 1, -zlib.MAX_WBITS) if packed else content
        sizes = zlib.crc32(content), len(data), len(content), len(name)
        entry = _ENTRY.pack(20, _UTF8_NAME, zlib.DEFLATED * packed, *dated, *sizes)
        far = struct.pack("<2HQ", 1, 8, offset) if offset >= _LARGEST else b""
        listed = _LISTED.pack(len(far), 0, 0, 0, 0, min(offset, _LARGEST))
        directory += b"PK\1\2%c\0%b%b%b%b" % (_VERSION, entry, listed, name, far)
        piece = b"PK\3\4%b\0\0%b%b" % (entry, name, data)
        count, offset = count + 1, offset + len(piece)
        yield piece
    size = len(directory)
    if count >= 0xFFFF or offset >= _LARGEST:
        directory += struct.pack(
            "<4sQ2H2L4Q", b"PK\6\6", 44, _VERSION, _VERSION, 0, 0, count, count, size, offset
        )
        directory += struct.pack("<4sLQL", b"PK\6\7", 0, offset + size, 1)
    count = min(count, 0xFFFF)
    yield bytes(directory) + struct.pack(
        "<4s4H2LH", b"PK\5\6", 0, 0, count, count, size, min(offset, _LARGEST), 0
    )


def unzipped(read: Callable[[int], bytes]) -> Iterator[tuple[str, bytes]]:
    """The files of what `zipped` made, as they arrive. Raises ValueError if it is cut short or unsafe."""
    try:
        while (signature := read(4)) == b"PK\3\4":
            _, _, packed, _, _, checksum, size, _, length = _ENTRY.unpack(read(_ENTRY.size))
            name, data = read(2 + length)[2:].decode(), read(size)
            content = zlib.decompress(data, -zlib.MAX_WBITS) if packed else data
            if zlib.crc32(content) != checksum or not _NO_NAMES.isdisjoint(name.split("/")):
                raise ValueError(name)
            yield name, content
    except (struct.error, zlib.error) as error:
        raise ValueError(error) from None
    if signature != b"PK\1\2":
        raise ValueError("the directory is missing")


def plainly_named(source: Source) -> dict[str, bytes]:
    """The files, with nothing left in their names that a shell or a path gives a meaning to."""
    named: dict[str, bytes] = {}
    for name, content in source.files.items():
        parts = [_UNSAFE.sub("_", part[-60:]) for part in name.split("/") if part not in ("", ".")]
        plain = "/".join(parts) or "_"
        while any(f"{plain}/".startswith(f"{other}/") or other.startswith(f"{plain}/") for other in named):
            plain = f"{len(named)}_{plain}"
        named[plain] = content
    return named
