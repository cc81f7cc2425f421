"""The files of an image, read from tar archives that may be broken or hostile.

Nothing in an archive touches the disk under its own name while it is read. Contents go into one temporary
file and names into a table, which is safe to write out because of these rules:

- No name leaves the top folder, or leads through a link or a file.
- Every link is rewritten as a relative one that stays inside, so following one on the host is harmless too.
- Devices, pipes, owners, setuid bits and extended attributes are left out.
"""

import io
import lzma
import os
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from msgspec import Struct

from judged.errors import InputError

MAX_BYTES = 16 << 30
MAX_FILES = 1_000_000
_MAX_PATH, _MAX_NAME = 1024, 255
_MAX_HEADER = 1 << 20
_MAX_RATIO = 100  # of unpacked to packed bytes; a real system's is about 4
_ALWAYS_ALLOWED = 256 << 20
_CHUNK = 1 << 20
_BROKEN = tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, OSError
_ABSURD = RecursionError, OverflowError, MemoryError  # a header can state any length, and xz's any memory
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


class _File(Struct, frozen=True):
    """Where a file's content is kept. Hard links are names that share one of these."""

    offset: int
    size: int
    mode: Literal[0o644, 0o755]
    mtime: int  # kept, since Python's bytecode and the JVM's archives are valid only for their source's time


_Folder = dict[str, "_Folder | _File | str"]  # a string is the target of a link


class _Header(tarfile.TarInfo):
    """Refuses what `tarfile` lets pass: it takes damage for the archive's end, and reads any header whole."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the mark of a proper end
                raise
            raise tarfile.ReadError(f"it is cut short or damaged: {error}") from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.size < 0 or (self.size > _MAX_HEADER and not self.isreg()):
            raise tarfile.ReadError("a header has an absurd size")
        return super()._proc_member(archive)  # type: ignore[misc]


class FileTree:
    """An image's files. `contents` is an empty temporary file, and `advance` hears of its size."""

    def __init__(self, contents: IO[bytes], advance: Callable[[int], None] = lambda size: None) -> None:
        self._contents = contents
        self._advance = advance
        self._top: _Folder = {}
        self._size = self._count = 0
        self._room = _ALWAYS_ALLOWED

    def add_archive(self, path: Path, layer: bool = False) -> None:
        """Lays a tar file over what is there. A container's `layer` can also remove files of earlier ones."""
        self._room += _MAX_RATIO * path.stat().st_size
        older = self._top
        if layer:
            self._top = {}
        with _opened(path) as archive:
            while member := archive.next():
                self._add(archive, member)
                archive.members.clear()  # type: ignore[attr-defined]
        if layer:
            self._top = _overlaid(older, self._top)

    def add_file(self, name: str, content: bytes) -> None:
        """Adds a file of the judge's own."""
        self._place(name, self._keep(io.BytesIO(content), len(content), 0o644, 0))

    def head(self, name: str, size: int = 64) -> bytes | None:
        """The start of a file, behind any links. None if there is no such file."""
        node = self._find(name.split("/"), hops=20)
        return (
            os.pread(self._contents.fileno(), min(size, node.size), node.offset)
            if isinstance(node, _File)
            else None
        )

    def write(self, path: Path) -> None:
        """Writes the files as a tar file. The same files always give the same bytes."""
        first_names: dict[int, str] = {}
        with tarfile.open(path, "x", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
            for name, node in _walk(self._top):
                header = tarfile.TarInfo(name)
                if isinstance(node, dict):
                    header.type, header.mode = tarfile.DIRTYPE, 0o755
                elif isinstance(node, str):
                    header.type, header.linkname = tarfile.SYMTYPE, node
                elif first_names.setdefault(id(node), name) != name:
                    header.type, header.linkname = tarfile.LNKTYPE, first_names[id(node)]
                else:
                    header.size, header.mode, header.mtime = node.size, node.mode, node.mtime
                    self._contents.seek(node.offset)
                archive.addfile(header, self._contents)

    def unpack(self, top: Path) -> None:
        """Writes the files into a new folder, which everyone can read and only its owner can change."""
        first_paths: dict[int, Path] = {}
        for name, node in (("", self._top), *_walk(self._top)):
            path = top / name
            if isinstance(node, dict):
                path.mkdir()
                path.chmod(0o755)
            elif isinstance(node, str):
                path.symlink_to(node)
            elif first_paths.setdefault(id(node), path) != path:
                path.hardlink_to(first_paths[id(node)])
            else:
                with open(path, "xb", buffering=0) as file:
                    while left := node.size - file.tell():
                        os.sendfile(file.fileno(), self._contents.fileno(), node.offset + file.tell(), left)
                path.chmod(node.mode)
                os.utime(path, (node.mtime, node.mtime))

    def _add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        name = _checked(member.name)
        self._count_one()
        if not name:
            return
        if member.isdir():
            self._place(name, {})
        elif member.issym():
            self._place(name, _confined(name, member.linkname))
        elif member.islnk():
            target = self._find(_checked(member.linkname).split("/"), hops=0)
            if isinstance(target, str):  # a second name for a link
                target = _confined(name, target)
            elif not isinstance(target, _File):
                raise InputError(f"{name!r} is a hard link to {member.linkname!r}, which is no file in it")
            self._place(name, target)
        elif member.isreg() and (content := archive.extractfile(member)):
            mtime = int(member.mtime) if 0 <= member.mtime < 1 << 32 else 0
            self._place(
                name, self._keep(content, member.size, 0o755 if member.mode & 0o111 else 0o644, mtime)
            )

    def _count_one(self) -> None:
        self._count += 1
        if self._count > MAX_FILES:
            raise InputError(f"it holds more than {MAX_FILES:,} files")

    def _keep(self, content: IO[bytes], size: int, mode: Literal[0o644, 0o755], mtime: int) -> _File:
        if self._size + size > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
        if self._size + size > self._room:
            raise InputError(f"it unpacks to more than {_MAX_RATIO} times its size, as no real system does")
        file = _File(self._contents.seek(self._size), size, mode, mtime)
        shutil.copyfileobj(content, self._contents, _CHUNK)
        self._contents.flush()
        self._size += size
        self._advance(self._size)
        return file

    def _place(self, name: str, node: "_Folder | _File | str") -> None:
        *parents, last = name.split("/")
        folder = self._top
        for part in parents:
            if part not in folder:
                self._count_one()
            inner = folder.setdefault(part, {})
            if not isinstance(inner, dict):
                raise InputError(f"{name!r} leads through {part!r}, which is a link or a file")
            folder = inner
        if not (isinstance(node, dict) and isinstance(folder.get(last), dict)):
            folder[last] = node

    def _find(self, parts: list[str], hops: int) -> "_Folder | _File | str | None":
        node: _Folder | _File | str | None = self._top
        for depth, part in enumerate(parts):
            node = node.get(part) if isinstance(node, dict) else None
            if isinstance(node, str) and hops:
                path = posixpath.join(*parts[:depth], node, *parts[depth + 1 :])
                return self._find(posixpath.normpath(path).split("/"), hops - 1)
        return node


@contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    with open(path, "rb") as file:
        start = file.read(4)
        file.seek(0)
        try:
            with tarfile.open(fileobj=file, tarinfo=_Header, encoding="utf-8") as archive:
                yield archive
                archive.fileobj.read(_MAX_HEADER)  # a compressed file's checksum comes at its very end
        except _BROKEN + _ABSURD as error:
            if isinstance(error, OSError) and error.errno:  # the disk's fault, not the archive's
                raise
            if "could not be opened" not in str(error):
                raise InputError(f"it is broken: {str(error) or 'it needs too much memory'}") from None
            if start == b"\x28\xb5\x2f\xfd":
                raise InputError("it is compressed with zstd; run unzstd on it first") from None
            raise InputError("it is not a tar file, plain or compressed with gzip, bzip2 or xz") from None


def _checked(name: str) -> str:
    """A member's name without any leading `/` or `./`."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise InputError(f"the path {name[:80]!r} leaves it")
    too_long = any(len(os.fsencode(part)) > _MAX_NAME for part in parts) or len(os.fsencode(name)) > _MAX_PATH
    if too_long or "\0" in name or len(parts) > 100:
        raise InputError(f"{name[:80]!r} cannot be the name of a file")
    return "/".join(parts)


def _confined(name: str, target: str) -> str:
    """A link's target as it reads inside the image, where `..` stops at the top, and relative to the link."""
    folder = "/" + posixpath.dirname(name)
    inside = _checked(posixpath.normpath(posixpath.join(folder, target)))
    return posixpath.relpath("/" + inside, folder)


def _overlaid(older: _Folder, layer: _Folder) -> _Folder:
    """The files after a container's layer, by the OCI image format's rules for whiteouts."""
    merged = (
        {} if _OPAQUE in layer else {name: older[name] for name in older if _WHITEOUT + name not in layer}
    )
    for name, node in layer.items():
        if not name.startswith(_WHITEOUT):
            below = merged.get(name)
            merged[name] = (
                _overlaid(below if isinstance(below, dict) else {}, node) if isinstance(node, dict) else node
            )
    return merged


def _walk(folder: _Folder, prefix: str = "") -> Iterator[tuple[str, "_Folder | _File | str"]]:
    for name, node in sorted(folder.items()):
        yield prefix + name, node
        if isinstance(node, dict):
            yield from _walk(node, f"{prefix}{name}/")
