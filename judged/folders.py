"""Where the judge keeps its own files."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from judged.errors import JudgeError

_PREFIX = "judge-work-"


def cache_folder() -> Path:
    """Builds and results that can be made again. Private: it holds solutions and checkers."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "judge")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise JudgeError(
            f"cannot make the cache folder {folder} ({error.strerror}); set XDG_CACHE_HOME to a writable one"
        ) from None
    return folder


def config_folders() -> tuple[Path, Path]:
    """The machine's settings, then the user's, which win."""
    return Path("/etc/judge"), Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "judge")


def work_folder() -> AbstractContextManager[Path]:
    """A private temporary folder."""
    return locked_folder(Path(tempfile.gettempdir()), shutil.rmtree)


@contextmanager
def locked_folder(parent: Path, remove: Callable[[Path], None]) -> Iterator[Path]:
    """A new folder that goes when the block ends or, after `kill -9`, when the next one is made beside it."""
    _sweep(parent, remove)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():  # else another process swept it before we held the lock
                break
            os.close(lock)
    try:
        yield folder
    finally:
        with suppress(OSError):
            remove(folder)
        os.close(lock)


def _sweep(parent: Path, remove: Callable[[Path], None]) -> None:
    for name in os.listdir(parent):
        if name.startswith(_PREFIX):
            with suppress(OSError):
                lock = os.open(parent / name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    if os.fstat(lock).st_uid == os.geteuid():
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        remove(parent / name)
                finally:
                    os.close(lock)
