"""Zipped packages. Everything that can be refused is refused before the first byte is unpacked."""

import io
import os
import posixpath
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judged.packages.reader import MAX_DEPTH, MIB, PackageRefusal, leaves

MAX_FILES = 100_000
MAX_UNPACKED = 8192 * MIB
# Single tests shrink a thousandfold, but a large package as a whole does not.
_MAX_RATIO, _RATIO_FROM = 200, 512 * MIB
_MAX_INDEX = 32 * MIB
_MAX_PATH = 1024
_TOO_MANY = f"it has more than the limit of {MAX_FILES:,} files"


class _Refused(Exception):
    pass


class _Guarded(io.BufferedReader):
    """`zipfile` reads the index in one call and parses all of it, which takes long for millions of names."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_INDEX:
            raise _Refused(_TOO_MANY)
        return super().read(size)


def names_in(path: Path) -> list[str]:
    """The paths of a zip's entries, without unpacking it."""
    with _opened(path) as archive:
        return list(_entries(archive))


def unpack(path: Path, work: Path) -> Path:
    """Unpack into a new folder below `work`, and return the package's folder there."""
    with _opened(path) as archive:
        entries = _entries(archive)
        _check_size(sum(entry.file_size for entry in entries.values()), path, work)
        links = {
            name: _link_target(archive, name, entry)
            for name, entry in entries.items()
            if stat.S_ISLNK(entry.external_attr >> 16)
        }
        top = tempfile.mkdtemp(prefix="zip-", dir=work)
        try:
            # Folders come first and links last, so that nothing is ever written through a link.
            for folder in {posixpath.dirname(name) for name in entries}:
                os.makedirs(f"{top}/{folder}", exist_ok=True)
            for name, entry in entries.items():
                if name not in links:
                    with archive.open(entry) as packed, open(f"{top}/{name}", "xb") as unpacked:
                        shutil.copyfileobj(packed, unpacked, MIB)
            for name, target in links.items():
                os.symlink(target, f"{top}/{name}")
        except FileExistsError:
            raise _Refused("one of its names is both a folder and a file") from None
    return Path(top, _common_folder(list(entries)))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with _Guarded(io.FileIO(path)) as stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except _Refused as refusal:
        raise PackageRefusal(path, "", f"the zip is refused: {refusal}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise PackageRefusal(
            path, "", f"not a readable zip ({error}); give a problem's folder or zip"
        ) from None


def _entries(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    if len(archive.infolist()) > MAX_FILES:
        raise _Refused(_TOO_MANY)
    entries = {}
    folders: set[str] = set()
    for entry in archive.infolist():
        given = entry.filename.replace("\\", "/")  # as some Windows tools write them
        name = posixpath.normpath(given)
        if leaves(name):
            raise _Refused(f"the entry {given!r} leaves its folder")
        if given.endswith("/") or name.startswith("__MACOSX/"):
            continue
        if name in entries:
            raise _Refused(f"it holds {name!r} twice")
        if name.count("/") > MAX_DEPTH or len(name) > _MAX_PATH:
            raise _Refused(f"a path is over {MAX_DEPTH} folders deep or {_MAX_PATH} characters long")
        if entry.flag_bits & 1:
            raise _Refused("it is encrypted")
        # `zipfile` bounds the memory that inflating takes, but not that of the other methods.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _Refused(f"{name!r} is not compressed with deflate; zip it again with the default method")
        entries[name] = entry
        while (name := posixpath.dirname(name)) and name not in folders:
            folders.add(name)
        if len(entries) + len(folders) > MAX_FILES:
            raise _Refused(_TOO_MANY)
    return entries


def _check_size(size: int, path: Path, work: Path) -> None:
    unpacks = f"it unpacks to {size // MIB:,} MiB"
    if size > MAX_UNPACKED:
        raise _Refused(f"{unpacks}, and the limit is {MAX_UNPACKED // MIB:,} MiB")
    if size > max(_RATIO_FROM, _MAX_RATIO * path.stat().st_size):
        raise _Refused(f"{unpacks}, over the limit of {_MAX_RATIO} times its size; if it is sound, unzip it")
    if size > shutil.disk_usage(work).free:
        raise _Refused(f"{unpacks}, more than is free in {work.parent}")


def _link_target(archive: zipfile.ZipFile, name: str, entry: zipfile.ZipInfo) -> str:
    with archive.open(entry) as stream:
        target = os.fsdecode(stream.read(_MAX_PATH))
    if leaves(posixpath.normpath(posixpath.join(posixpath.dirname(name), target))):
        raise _Refused(f"the symlink {name!r} leaves its folder")
    return target


def _common_folder(names: list[str]) -> str:
    """A zip holds the package's files, or its folder."""
    folder = posixpath.commonpath([posixpath.dirname(name) for name in names if name[0] != "."] or [""])
    return f"/{folder}/".partition("/data/")[0].strip("/")
