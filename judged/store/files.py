"""Test files by content hash. A file is on the disk for good before any row names it."""

import os
import shutil
import tempfile
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from judged.packages import digest
from judged.packages.model import File


def put(store: Path, file: File) -> File:
    """Copies `file` in, unless its content is there. The result's path is the hash."""
    hash = digest(file)
    if not (store / hash).exists():
        with tempfile.NamedTemporaryFile(dir=store) as copy, open(file.path, "rb") as original:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
            hash = digest(File(path=copy.name, size=copy.tell()))  # the original may have changed meanwhile
            with suppress(FileExistsError):
                os.link(copy.name, store / hash)
    return File(path=hash, size=(store / hash).stat().st_size)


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
