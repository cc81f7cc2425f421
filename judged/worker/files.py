"""Test files by content hash: a folder in which each file is named by its SHA-256.

A file is on the disk for good before any row names it, and is checked against its name before it is used.
"""

import os
import shutil
from collections.abc import Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from judged.errors import InputError
from judged.packages import digest, hash_of, map_files
from judged.packages.model import File, Problem

_private = partial(os.open, mode=0o600)
_syncing = ThreadPoolExecutor(8)  # files that are synced at once share their waits for the disk
_checked: dict[str, tuple[int, ...]] = {}  # by path: what `stat` said when the content matched its name
_MOST_CHECKED = 1 << 17


def put(store: Path, problem: Problem, only: Container[str] | None = None) -> Problem:
    """Copies in those of its files that are missing or damaged there, or `only` those with these hashes.

    In the result, a file's path is its hash.
    """
    drafts: dict[str, Path] = {}

    def stored(file: File) -> File:
        hash = digest(file)
        if (only is not None and hash not in only) or hash in drafts:
            return File(path=hash, size=file.size)
        if intact(store, hash):
            return File(path=hash, size=os.path.getsize(f"{store}/{hash}"))
        draft = drafts[hash] = store / f"{hash}.{os.getpid()}"
        with open(file.path, "rb") as original, open(draft, "wb", opener=_private) as copy:
            shutil.copyfileobj(original, copy)
        if hash_of(draft) != hash or draft.stat().st_size != file.size:
            raise InputError(f"{file.path} changed while it was being read")
        return File(path=hash, size=file.size)

    try:
        problem = map_files(problem, stored)
        sync_all(drafts.values())
        for hash in list(drafts):
            drafts.pop(hash).replace(store / hash)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    sync(store)
    return problem


def located(store: Path, problem: Problem) -> Problem:
    """The problem, with each file's hash replaced by its path in the store."""
    return map_files(problem, lambda file: File(path=f"{store}/{file.path}", size=file.size))


def of_tests(problem: Problem, samples_only: bool = False) -> dict[str, int]:
    """The size of each file that judging a stored problem reads, by hash."""
    tests = [test for test in problem.root.tests() if test.sample or not samples_only]
    return {
        file.path: file.size
        for test in tests
        for file in (test.input, test.answer, *test.files.values())
        if file
    }


def intact(store: Path, hash: str) -> bool:
    """Whether the file is there and matches its hash. It is read once per process, and after each change."""
    path = f"{store}/{hash}"
    try:
        status = os.stat(path)
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if _checked.get(path) != stamp:
            if hash_of(path) != hash:
                return False
            if len(_checked) >= _MOST_CHECKED:
                _checked.clear()
            _checked[path] = stamp
    except OSError:
        return False
    return True


def damaged(store: Path, hashes: Iterable[str], afresh: bool = False) -> tuple[str, ...]:
    """Those of the files that are not intact. With `afresh`, every one is read again."""
    if afresh:
        _checked.clear()
    return tuple(hash for hash in hashes if not intact(store, hash))


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_all(paths: Iterable[Path]) -> None:
    list(_syncing.map(sync, paths))


def prune(store: Path, needed: Container[str]) -> None:
    for path in store.iterdir():
        if path.name not in needed:
            path.unlink()
