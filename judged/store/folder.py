"""The data folder: private to the daemon's user, and used by one process at a time."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judged.errors import InputError


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.database = self.path / "judge.db"
        self.settings = self.path / "judge.toml"
        self.snapshots = self.path / "snapshots"  # test files by content hash
        self.spool = self.path / "spool"  # uploads and backups on their way
        self.feed_key = self.path / "feed.key"  # seals the tokens of CLICS feeds

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Locks the folder. The kernel drops the lock with its holder, so a killed daemon leaves none."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise InputError(f"cannot use {self.path} as the data folder: {error.strerror}") from None
        try:
            status = os.fstat(lock)
            if status.st_mode & stat.S_ISVTX or status.st_uid != os.geteuid():
                raise InputError(
                    f"{self.path} is shared or another user's; the data needs a folder of its own"
                )
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another daemon is already using the data folder {self.path}") from None
            yield
        finally:
            os.close(lock)

    def prepare(self) -> None:
        if not self.database.exists():
            for folder in self.snapshots, self.spool:  # both get swept
                if folder.exists():
                    raise InputError(
                        f"{folder} exists with no {self.database.name} beside it; use a new folder"
                    )
            self.database.touch(0o600)
        self.path.chmod(0o700)
        shutil.rmtree(self.spool, ignore_errors=True)
        self.spool.mkdir(0o700)
        self.snapshots.mkdir(0o700, exist_ok=True)
        self.feed_key.touch(0o600)
        if not self.feed_key.stat().st_size:
            self.feed_key.write_bytes(os.urandom(32))

    def free_mib(self) -> int:
        return shutil.disk_usage(self.path).free >> 20
