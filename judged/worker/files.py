"""Test files by content hash. A file is on the disk for good before any row names it."""

import os
import shutil
from collections.abc import Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from judged.errors import InputError
from judged.packages import digest, hash_of, map_files
from judged.packages.model import File, Problem

_private = partial(os.open, mode=0o600)
_syncing = ThreadPoolExecutor(8)  # files that are synced at once share their waits for the disk


def put(store: Path, problem: Problem) -> Problem:
    """Copies in those of its files whose content is not there. In the result, a file's path is its hash."""
    drafts: dict[str, Path] = {}

    def stored(file: File) -> File:
        hash = digest(file)
        with suppress(FileNotFoundError):
            return File(path=hash, size=os.path.getsize(f"{store}/{hash}"))
        if hash not in drafts:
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
