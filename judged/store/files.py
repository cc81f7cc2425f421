"""Test files by content hash. A file is on the disk for good before any row names it."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Container
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from judged.errors import InputError
from judged.packages import digest, map_files
from judged.packages.model import File, Problem

_COPIES_AT_ONCE = 8  # they share their waits for the disk


def put(store: Path, problem: Problem) -> Problem:
    """Copies in those of its files whose content is not there. In the result, a file's path is its hash."""
    copies: dict[str, Future[None]] = {}

    def stored(file: File) -> File:
        hash = digest(file)
        with suppress(FileNotFoundError):
            return File(path=hash, size=os.path.getsize(f"{store}/{hash}"))
        if hash not in copies:
            copies[hash] = pool.submit(_copy, file, store / hash)
        return File(path=hash, size=file.size)

    with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        problem = map_files(problem, stored)
    for copy in copies.values():
        copy.result()
    sync(store)
    return problem


def hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def prune(store: Path, needed: Container[str]) -> None:
    for path in store.iterdir():
        if path.name not in needed:
            path.unlink()


def _copy(file: File, target: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=target.parent) as draft:
        shutil.copyfile(file.path, draft.name)
        if hash_of(Path(draft.name)) != target.name or os.path.getsize(draft.name) != file.size:
            raise InputError(f"{file.path} changed while it was being read")
        os.fsync(draft)
        with suppress(FileExistsError):  # another loader was quicker
            os.link(draft.name, target)
