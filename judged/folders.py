"""Where the judge keeps its own files."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "judge-work-"


def cache_folder() -> Path:
    """Builds and results that can be made again. Private: it holds solutions and checkers."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "judge")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def config_folders() -> tuple[Path, Path]:
    """The machine's settings, then the user's, which win."""
    return Path("/etc/judge"), Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "judge")


@contextmanager
def work_folder() -> Iterator[Path]:
    """A private folder that goes when the block ends or, after `kill -9`, when the next one is made."""
    _sweep()
    while True:
        folder = tempfile.mkdtemp(prefix=_PREFIX)
        with suppress(FileNotFoundError):
            lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock).st_nlink:  # else another process swept it before we held the lock
                break
            os.close(lock)
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "*"):
        with suppress(OSError):
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.geteuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            finally:
                os.close(lock)
