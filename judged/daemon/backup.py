"""A backup is a tar file of the database as of one moment, the test files it names, and the settings."""

import re
import shutil
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import IO

import apsw

from judged.daemon.data import DataFolder
from judged.errors import InputError
from judged.packages import hash_of
from judged.store import migrations, versions
from judged.store.database import connect_to_read
from judged.worker import files

_MEMBER = re.compile(r"judge\.db|judge\.toml|snapshots/[0-9a-f]{64}")


def write_backup(data: DataFolder, out: IO[bytes]) -> None:
    """Safe beside a daemon that is writing, so long as it prunes no files meanwhile."""
    with tempfile.TemporaryDirectory(dir=data.spool) as spool:
        copy = Path(spool, data.database.name)
        with closing(connect_to_read(data.database)) as db:
            db.execute("VACUUM INTO ?", (str(copy),))
        with closing(connect_to_read(copy)) as db:
            needed = sorted(versions.files(db))
        with tarfile.open(fileobj=out, mode="w|", bufsize=1 << 18, dereference=True) as archive:
            if data.settings.exists():
                archive.add(data.settings, data.settings.name)
            for hash in needed:
                archive.add(data.snapshots / hash, f"snapshots/{hash}")
            archive.add(copy, copy.name)  # last, so that a backup that was cut short has none


def restore(backup: Path, data: DataFolder) -> int:
    """Checks all of it before any of it is in place. Returns the number of submissions."""
    if not backup.is_file():
        raise InputError(f"there is no file {backup}")
    with data.claimed():
        if data.database.exists() or data.snapshots.exists():
            raise InputError(f"{data.path} already holds a judge's data; restore into a new folder")
        data.path.chmod(0o700)
        with tempfile.TemporaryDirectory(dir=data.path) as folder:
            staged = DataFolder(Path(folder))
            try:
                _unpack(backup, staged)
                count = _verify(staged)
            except (tarfile.TarError, EOFError, apsw.Error, ValueError) as error:
                reason = str(error).splitlines()[0].rstrip(":")
                raise InputError(f"{backup} is not a whole judge backup: {reason}") from None
            files.sync_all(staged.path.rglob("*"))
            if staged.settings.exists() and not data.settings.exists():
                staged.settings.rename(data.settings)
            staged.snapshots.rename(data.snapshots)
            staged.database.rename(data.database)
        files.sync(data.path)
    return count


def _unpack(backup: Path, staged: DataFolder) -> None:
    staged.snapshots.mkdir(0o700)
    with tarfile.open(backup) as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isreg() else None
            if content is None or not _MEMBER.fullmatch(member.name):
                raise ValueError(f"it holds {member.name}")
            path = staged.path / member.name
            path.touch(0o600)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)


def _verify(staged: DataFolder) -> int:
    if not staged.database.exists():
        raise ValueError("it holds no database")
    migrations.check(staged.database, "the backup's database")
    with closing(connect_to_read(staged.database)) as db:
        if db.pragma("integrity_check") != "ok":
            raise ValueError("its database is damaged")
        for hash in versions.files(db):
            path = staged.snapshots / hash
            if not path.exists() or hash_of(path) != hash:
                raise ValueError(f"test file {hash} is missing or damaged")
        return int(db.execute("SELECT count(*) FROM submissions").get)
