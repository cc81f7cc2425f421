"""Folders of files by key, shared between threads and processes, checked, and bounded in size.

An entry is `<key>/files/` and, written last, `<key>/manifest` with their checksum. A process reads the files
when it first meets an entry and whenever they have changed. One that is damaged counts as missing and is made
again, so nothing needs syncing to disk. Whoever makes or removes an entry holds an `flock` on its folder, and
that folder's time is its last use.
"""

import fcntl
import os
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.errors import JudgeError
from judged.memo import Stamp, key_of, stamp_of
from judged.sandbox import MIB

_IN_USE_SECONDS = 600  # a run may still be waiting for an entry this fresh, so it is never pruned
_PRUNE_SECONDS = 120
_LEAST_SIZE = MIB // 4  # what a small entry counts as, which bounds their number

Made = tuple[dict[str, bytes], dict[str, str]]  # files, and notes about them
_Listing = tuple[tuple[str, int, Stamp], ...]  # the name, mode and stamp of all that is in a folder


class CachedFolder(Struct, frozen=True):
    """An entry of the cache, as it was when its files were last checked."""

    path: str
    notes: dict[str, str]
    listing: _Listing

    def changed(self) -> bool:
        """Whether a file has been changed, removed or added since."""
        with suppress(OSError):
            return _list(self.path) != self.listing
        return True

    def touch(self) -> None:
        """Marks it as in use, which keeps it from being pruned."""
        with suppress(OSError):
            os.utime(os.path.dirname(self.path))


class _Manifest(Struct, frozen=True):
    size: int
    notes: dict[str, str]
    checksum: str  # of the files and the notes


class FolderCache:
    """The entries below one folder, which anyone may delete at any time."""

    def __init__(self, root: Path, max_bytes: int) -> None:
        self._root = root.absolute()
        self._max_bytes = max_bytes

    def find(self, key: str) -> CachedFolder | None:
        """The entry, if it is there and whole."""
        if manifest := _manifest(self._root / key):
            path = str(self._root / key / "files")
            with suppress(OSError):
                found = CachedFolder(path, manifest.notes, _list(path))
                if key_of(_checksums(path, found.listing), found.notes) == manifest.checksum:
                    found.touch()
                    return found
        return None

    def get(self, key: str, make: Callable[[], Made]) -> CachedFolder:
        """The entry, which only one of those who ask at once makes."""
        if found := self.find(key):
            return found
        try:
            with self._writing():
                while not found:
                    with self._locked(key, fcntl.LOCK_EX) as lock:
                        if found := self.find(key):
                            break
                        files, notes = make()
                        if os.fstat(lock).st_nlink:  # else the cache was deleted meanwhile, lock and all
                            with suppress(FileNotFoundError):
                                found = self._store(key, files, notes)
                return found
        finally:
            self._prune()

    def forget(self, key: str) -> None:
        """Removes the entry's files."""
        with self._writing(), self._locked(key, fcntl.LOCK_EX):
            _empty(self._root / key)

    def is_being_made(self, key: str) -> bool:
        """Whether a thread or a process is at work on the entry."""
        with suppress(OSError), self._locked(key, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
        return True

    def count_miss(self, key: str) -> int:
        """How often the entry has now been wanted in vain."""
        with suppress(OSError):
            self._make_folder(key)
            with open(self._root / key / "misses", "ab", buffering=0) as tally:
                tally.write(b".")
                return tally.tell()
        return 0

    def _store(self, key: str, files: dict[str, bytes], notes: dict[str, str]) -> CachedFolder:
        folder = self._root / key / "files"
        _empty(folder.parent)
        try:
            folder.mkdir()
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            for path in (folder, *folder.rglob("*")):
                path.chmod(0o755)  # whatever the umask: runs have another uid
                os.utime(path, (1, 1))  # so that even a write within this tick of the clock shows
            stored = CachedFolder(str(folder), notes, _list(str(folder)))
            checksums = {name: zlib.crc32(content) for name, content in files.items()}
            manifest = _Manifest(sum(map(len, files.values())), notes, key_of(checksums, notes))
            (folder.parent / "manifest").write_bytes(msgspec.json.encode(manifest))
        except OSError:
            _empty(folder.parent)
            raise
        return stored

    def _make_folder(self, key: str) -> None:
        self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root.mkdir(mode=0o700, exist_ok=True)
        (self._root / key).mkdir(exist_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JudgeError(f"Cannot keep a build in {self._root}: {error.strerror or error}.") from None

    @contextmanager
    def _locked(self, key: str, how: int) -> Iterator[int]:
        while True:
            self._make_folder(key)
            try:
                lock = os.open(self._root / key, os.O_RDONLY)
            except FileNotFoundError:
                continue
            try:
                fcntl.flock(lock, how)
                if os.fstat(lock).st_nlink:  # else it was pruned while we waited
                    yield lock
                    return
            finally:
                os.close(lock)

    def _prune(self) -> None:
        """Removes the entries that were used longest ago, until the rest fit."""
        now = time.time()
        mark = self._root / ".pruned"
        with suppress(OSError):
            if mark.exists() and abs(now - mark.stat().st_mtime) < _PRUNE_SECONDS:
                return
            mark.touch()
        used = {}
        with suppress(OSError):
            for folder in self._root.glob("[!.]*"):
                with suppress(OSError):
                    used[folder] = folder.stat().st_mtime
        total = 0
        for folder in sorted(used, key=used.__getitem__, reverse=True):
            manifest = _manifest(folder)
            total += max(manifest.size if manifest else 0, _LEAST_SIZE)
            if total > self._max_bytes and now - used[folder] > _IN_USE_SECONDS:
                with suppress(OSError), self._locked(folder.name, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    if folder.stat().st_mtime == used[folder]:
                        _empty(folder)
                        folder.rmdir()


def _manifest(folder: Path) -> _Manifest | None:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode((folder / "manifest").read_bytes(), type=_Manifest)
    return None


def _list(top: str) -> _Listing:
    names, listing = [""], []
    for name in names:
        status = os.lstat(path := f"{top}/{name}")
        listing.append((name, status.st_mode, stamp_of(status)))
        if stat.S_ISDIR(status.st_mode):
            names += [os.path.join(name, inner) for inner in sorted(os.listdir(path))]
    return tuple(listing)


@lru_cache(maxsize=512)
def _checksums(top: str, listing: _Listing) -> dict[str, int]:
    """The CRC of each file, which tells damage much faster than SHA-256. No run can write here."""
    checksums = {}
    for name, mode, _ in listing:
        if mode & 0o777 != 0o755:
            checksums[name] = -1
        elif stat.S_ISREG(mode):
            checksums[name] = 0
            with open(f"{top}/{name}", "rb", buffering=0) as file:
                while chunk := file.read(MIB // 4):
                    checksums[name] = zlib.crc32(chunk, checksums[name])
    return checksums


def _empty(folder: Path) -> None:
    for name in ("manifest", "misses"):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "files", ignore_errors=True)
