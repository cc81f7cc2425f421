"""Files on their way into and out of a run."""

import fcntl
import os
import stat
from contextlib import suppress

from .linux import F_ADD_SEALS, below, memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_MAX_FILES = 20_000
_MAX_PATH = 1024
# F_SEAL_SEAL, SHRINK, GROW and FUTURE_WRITE. Before Linux 6.7, F_SEAL_WRITE would also refuse the read-only
# shared mappings that fast readers make.
_SEALS = 0x1 | 0x2 | 0x4 | 0x10

FileData = bytes | int  # or an open host file


def sealed(content: FileData) -> int:
    """A seekable copy that nobody can change. The launcher fills it, so the run is not billed for it."""
    fd = memory_file()
    fill(fd, content)
    fcntl.fcntl(fd, F_ADD_SEALS, _SEALS)
    os.lseek(fd, 0, os.SEEK_SET)
    return fd


def size(content: FileData) -> int:
    return len(content) if isinstance(content, bytes) else os.fstat(content).st_size


def in_pages(size: int) -> int:
    """What a file takes up, in whole pages of the largest kind."""
    return size + 0xFFFF & ~0xFFFF


def max_entries(given: "Iterable[str]") -> int:
    """How many files and folders a working directory may hold, with those that the `given` names need."""
    return _MAX_FILES + sum(name.count("/") + 1 for name in given)


def furnish(files: dict[str, FileData], work: int, uid: int) -> None:
    """Copy files into a working directory that no run has touched yet. A uid of -1 leaves them ours."""
    os.fchown(work, uid, uid)
    for name, content in files.items():
        parts = name.split("/")
        for depth in range(1, len(parts)):
            with suppress(FileExistsError):
                os.mkdir(folder := "/".join(parts[:depth]), 0o755, dir_fd=work)
                os.chown(folder, uid, uid, dir_fd=work)
        if parts[-1]:
            fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755, dir_fd=work)
            fill(fd, content)
            os.fchown(fd, uid, uid)
            os.close(fd)


def collect(work: int, wanted: tuple[str, ...], limit: int) -> dict[str, bytes] | None:
    """Read back regular files once the run is dead. None if links or holes blow them up past `limit`."""
    files = {}
    with suppress(PermissionError):
        for name, status in walk(work) if wanted else ():
            asked = any(path == "." or below(name, path) for path in wanted)
            if asked and stat.S_ISREG(status.st_mode) and name.isprintable():
                limit -= status.st_size
                if limit < 0:
                    return None
                with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=work), "rb") as file:
                    files[name] = file.read()
    return files


def growth(work: int, given: dict[str, int]) -> float:
    """The bytes that a dead run has added to the files that it was `given`, and left in new ones."""
    try:
        sizes = {name: status.st_size for name, status in walk(work) if stat.S_ISREG(status.st_mode)}
    except PermissionError:
        return float("inf")  # a folder that is too deep to read could hide any amount
    return sum(max(size - given.get(name, 0), 0) for name, size in sizes.items())


def walk(work: int) -> "Iterator[tuple[str, os.stat_result]]":
    """Every entry below `work`, following no link."""
    folders = [""]
    while folders:
        prefix = folders.pop()
        if len(os.fsencode(prefix)) > _MAX_PATH:
            raise PermissionError(prefix)
        with suppress(FileNotFoundError, NotADirectoryError):  # a live run may move things
            fd = os.open(prefix.rstrip("/") or ".", os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=work)
            try:
                entries = [(entry.name, entry.stat(follow_symlinks=False)) for entry in os.scandir(fd)]
            finally:
                os.close(fd)
            for name, status in entries:
                yield prefix + name, status
                if stat.S_ISDIR(status.st_mode):
                    folders.append(f"{prefix}{name}/")


def fill(fd: int, content: FileData) -> None:
    if isinstance(content, bytes):
        written = 0
        while written < len(content):
            written += os.write(fd, memoryview(content)[written:])
    else:
        offset = 0
        while sent := os.sendfile(fd, content, offset, 1 << 30):
            offset += sent
