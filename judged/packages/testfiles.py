"""Test files as judging gets them: cleaned if saved on Windows, and one value for each content."""

import codecs
import os
import tempfile
from pathlib import Path

from judged.packages.digests import digest
from judged.packages.model import File
from judged.packages.reader import MIB, Reader

_EDGE = 8192  # how much of each end of a file is looked at to tell how it was saved
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ANY_MARK = tuple(_MARKS)
_TEXT_BYTES = bytes([*b"\t\n\v\f\r\x1a\x1b", *range(32, 256)])


class TestFiles:
    __test__ = False

    def __init__(self, reader: Reader, work: Path) -> None:
        self._reader = reader
        self._work = work
        self._by_place: dict[str, File] = {}
        self._by_edges: dict[tuple[int, int], File] = {}
        self._by_content: dict[str, File] = {}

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
        if not edges.startswith(_ANY_MARK) and (b"\r" not in edges or b"\r\n" not in edges):
            return real, size, edges
        encoding = next((name for mark, name in _MARKS.items() if edges.startswith(mark)), None)
        copy = self.copy(b"").path
        if not _convert(real, copy, encoding):
            os.unlink(copy)
            return real, size, edges
        fault = {None: "Windows line ends", "utf-8-sig": "a byte order mark", "utf-16": "UTF-16 text"}[
            encoding
        ]
        advice = "it is judged as if clean; save it as UTF-8 with LF line ends, as dos2unix does"
        self._reader.warn("windows-text", path, f"has {fault}; {advice}")
        return copy, *_edges(copy)

    def _shared(self, real: str, size: int, edges: bytes) -> File:
        file = File(path=real, size=size)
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


def _convert(source: str, target: str, encoding: str | None) -> bool:
    """Write a clean copy, unless the file turns out to be binary."""
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    held = b""  # a CR at the end of a chunk, whose LF may start the next
    with open(source, "rb") as stream, open(target, "wb") as copy:
        while True:
            chunk = stream.read(MIB)
            try:
                text = held + (decoder.decode(chunk, not chunk).encode() if decoder else chunk)
            except UnicodeError:
                return False
            if text.translate(None, _TEXT_BYTES):
                return False
            held = b"\r" if chunk and text.endswith(b"\r") else b""
            copy.write(text.removesuffix(held).replace(b"\r\n", b"\n"))
            if not chunk:
                return True
