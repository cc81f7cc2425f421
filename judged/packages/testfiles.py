"""Test files as judging gets them: cleaned if saved on Windows, and one value for each content."""

import codecs
import math
import os
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from judged.memo import fact_about, known_hash_of
from judged.packages.model import File, Test
from judged.packages.reader import MIB, Reader

_EDGE = 8192  # how much of each end of a file is looked at to tell it from others and how it was saved
_TINY = 256  # as most answers are, and they often repeat
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TEXT_BYTES = bytes([*b"\t\n\v\f\r\x1a\x1b", *range(32, 256)])


class TestFiles:
    """Hands out a package's test files, making copies in `work` where it must."""

    __test__ = False

    def __init__(self, reader: Reader, work: Path) -> None:
        self._reader = reader
        self._work = work
        self._by_place: dict[str, File] = {}
        self._by_edges: dict[tuple[int, int], File] = {}
        self._by_content: dict[str | bytes, File] = {}  # by digest, or by the content itself

    def get(self, path: str) -> File:
        real = self._reader.locate(path)
        if real not in self._by_place:
            self._by_place[real] = self._shared(*self._cleaned(path, real))
        return self._by_place[real]

    def copy(self, data: bytes) -> File:
        """A file in the work folder with this content."""
        descriptor, path = tempfile.mkstemp(dir=self._work)
        with open(descriptor, "wb") as stream:
            stream.write(data)
        return File(path=path, size=len(data))

    def _cleaned(self, path: str, real: str) -> tuple[str, int, bytes]:
        size, edges = _edges(real)
        utf16 = edges.startswith(_UTF16_MARKS) and b"\0" in edges  # as any digit or line end has
        marked = edges.startswith(codecs.BOM_UTF8)
        if not (utf16 or marked or b"\r" in edges or (size > len(edges) and _holds_cr(real))):
            return real, size, edges
        copy = self.copy(b"").path
        # Among LFs a lone CR is data. With none about, it is an old Mac's line end.
        mac = b"\r" in edges and b"\n" not in edges
        if not _convert(real, copy, utf16, len(codecs.BOM_UTF8) if marked else 0, mac):
            os.unlink(copy)
            return real, size, edges
        fault = "UTF-16 text" if utf16 else "a byte order mark" if marked else "CR or CRLF line ends"
        advice = "it is judged as if clean; save it as UTF-8 with LF line ends, as dos2unix does"
        self._reader.warn("windows-text", path, f"has {fault}; {advice}")
        return copy, *_edges(copy)

    def _shared(self, real: str, size: int, edges: bytes) -> File:
        file = File(path=real, size=size)
        if size <= _TINY:
            return self._by_content.setdefault(edges, file)
        # Only files that agree in size and at both ends are read whole.
        first = self._by_edges.setdefault((size, hash(edges)), file)
        if first == file:
            return first
        self._by_content.setdefault(digest(first), first)
        return self._by_content.setdefault(digest(file), file)


def _edges(path: str) -> tuple[int, bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        head = os.read(descriptor, _EDGE)
        if len(head) < _EDGE:
            return len(head), head
        size = os.fstat(descriptor).st_size
        return size, head + os.pread(descriptor, _EDGE, max(_EDGE, size - _EDGE))
    finally:
        os.close(descriptor)


def _convert(source: str, target: str, utf16: bool, start: int, mac: bool) -> bool:
    """Write a clean copy. False if the file turns out to be binary, or clean already."""
    decoder = codecs.getincrementaldecoder("utf-16")() if utf16 else None
    held = b""  # a CR at the end of a chunk, whose LF may start the next
    with open(source, "rb") as stream, open(target, "wb") as copy:
        stream.seek(start)
        while True:
            chunk = stream.read(MIB)
            try:
                text = held + (decoder.decode(chunk, not chunk).encode() if decoder else chunk)
            except UnicodeError:
                return False
            if text.translate(None, _TEXT_BYTES):
                return False
            held = b"\r" if chunk and text.endswith(b"\r") else b""
            text = text.removesuffix(held).replace(b"\r\n", b"\n")
            copy.write(text.replace(b"\r", b"\n") if mac else text)
            if not chunk:
                return utf16 or mac or copy.tell() != stream.tell()


def room_for_answers(tests: Iterable[Test]) -> int:
    """An output limit in MiB that is well clear of the jury's answers: twice the largest."""
    return math.ceil(2 * max((test.answer.size for test in tests if test.answer), default=0) / MIB)


def digest(file: File) -> str:
    """The SHA-256 of the file's present content, in hex."""
    return known_hash_of(file.path)


def _holds_cr(path: str) -> bool:
    """Whether the file has a carriage return anywhere."""
    return fact_about(path, _find_cr, keep_from=256 << 10) == "CR"


def _find_cr(path: str) -> str:
    with open(path, "rb", buffering=0) as stream:
        return "CR" if any(b"\r" in chunk for chunk in iter(partial(stream.read, 1 << 16), b"")) else ""
