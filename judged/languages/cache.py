"""Folders of files by key, shared between threads and processes, and bounded in size.

An entry is `<key>/files/` and, written last, `<key>/manifest`. Whoever makes or removes an entry
holds an `flock` on its folder. Nothing is synced to disk: an entry that a crash cut short does not
have the size that its manifest states, and is made again. The folder's time is its last use.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.errors import JudgeError
from judged.sandbox import MIB

_IN_USE_SECONDS = 600  # a run may still be waiting for an entry this fresh, so it is never pruned
_PRUNE_SECONDS = 120
_LEAST_SIZE = MIB // 4  # what a small entry counts as, which bounds their number

Made = tuple[dict[str, bytes], dict[str, str]]  # files, and notes about them


class Entry(Struct, frozen=True):
    folder: str
    notes: dict[str, str]

    def touch(self) -> bool:
        """Marks it as in use. False if it has gone."""
        try:
            os.utime(os.path.dirname(self.folder))
        except FileNotFoundError:
            return False
        return os.path.isdir(self.folder)


class _Manifest(Struct, frozen=True):
    size: int
    notes: dict[str, str]


class Cache:
    def __init__(self, root: Path, max_bytes: int) -> None:
        self._root = root.absolute()
        self._max_bytes = max_bytes

    def find(self, key: str) -> Entry | None:
        manifest = _manifest(self._root / key)
        if manifest is None:
            return None
        entry = Entry(str(self._root / key / "files"), manifest.notes)
        with suppress(OSError):
            if entry.touch() and _size(entry.folder) == manifest.size:
                return entry
        return None

    def get(self, key: str, make: Callable[[], Made]) -> Entry:
        """The entry, which only one of those who ask at once makes."""
        if entry := self.find(key):
            return entry
        try:
            with self._writing(), self._locked(key, fcntl.LOCK_EX):
                return self.find(key) or self._store(key, *make())
        finally:
            self._prune()

    def forget(self, key: str) -> None:
        with self._writing(), self._locked(key, fcntl.LOCK_EX):
            _empty(self._root / key)

    def is_being_made(self, key: str) -> bool:
        with suppress(OSError), self._locked(key, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
        return True

    def count_miss(self, key: str) -> int:
        """How often the entry has now been wanted in vain."""
        with self._writing():
            (self._root / key).mkdir(exist_ok=True)
            with open(self._root / key / "misses", "ab", buffering=0) as tally:
                tally.write(b".")
                return tally.tell()

    def _store(self, key: str, files: dict[str, bytes], notes: dict[str, str]) -> Entry:
        folder = self._root / key / "files"
        _empty(folder.parent)
        try:
            folder.mkdir()
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            for path in (folder, *folder.rglob("*")):
                path.chmod(0o755)  # whatever the umask: runs have another uid
            manifest = _Manifest(sum(map(len, files.values())), notes)
            (folder.parent / "manifest").write_bytes(msgspec.json.encode(manifest))
        except OSError:
            _empty(folder.parent)
            raise
        return Entry(str(folder), notes)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise JudgeError(f"Cannot keep a build in {self._root}: {error.strerror or error}.") from None

    @contextmanager
    def _locked(self, key: str, how: int) -> Iterator[None]:
        while True:
            (self._root / key).mkdir(exist_ok=True)
            try:
                lock = os.open(self._root / key, os.O_RDONLY)
            except FileNotFoundError:
                continue
            try:
                fcntl.flock(lock, how)
                if os.fstat(lock).st_nlink:  # else it was pruned while we waited
                    yield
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
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / "manifest").read_bytes(), type=_Manifest)
    return None


def _size(folder: str) -> int:
    with os.scandir(folder) as found:
        return sum(_size(item.path) if item.is_dir() else item.stat().st_size for item in found)


def _empty(folder: Path) -> None:
    for name in ("manifest", "misses"):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / "files", ignore_errors=True)
