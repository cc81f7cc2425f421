"""A backup is a tar file of the database as of one moment, the files that it names, and the settings."""

import re
import shutil
import tarfile
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import apsw

from judged.errors import InputError, JudgeError
from judged.log import log
from judged.packages import hash_of
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.catalog import Catalog
from judged.services.events import Service
from judged.store import images, migrations, versions
from judged.store.database import connect_to_read
from judged.store.folder import DataFolder
from judged.worker import files

_MEMBER = re.compile(r"judge\.db|judge\.toml|snapshots/[0-9a-f]{64}")


@dataclass
class Backups(Service):
    catalog: Catalog

    @asynccontextmanager
    async def taking(self, actor: Account) -> AsyncIterator[Callable[[IO[bytes]], None]]:
        """Gives a function that writes a backup. Call it in a thread, before this context ends."""
        permissions.require(actor, "operate")
        async with self.catalog.keeping_files():
            yield partial(_write, self.catalog.data)
        log("backup", user=actor.name)


def _write(data: DataFolder, out: IO[bytes]) -> None:
    """Writes a backup, but only one that passes the checks of `restore`."""
    with tempfile.TemporaryDirectory(dir=data.spool) as spool:
        copy = Path(spool, data.database.name)
        try:
            with closing(connect_to_read(data.database)) as db:
                db.execute("VACUUM INTO ?", (str(copy),))
            needed = _verify(copy, data.snapshots)
        except (ValueError, apsw.CorruptError) as error:
            log("backup_refused", reason=error)
            raise JudgeError(f"a backup could not be restored, so none is made: {error}") from None
        with tarfile.open(fileobj=out, mode="w|", bufsize=1 << 18, dereference=True) as archive:
            if data.settings.exists():
                archive.add(data.settings, data.settings.name)
            for hash in needed:
                archive.add(data.snapshots / hash, f"snapshots/{hash}")
            archive.add(copy, copy.name)  # last, so that a backup that was cut short has none


def restore(backup: Path, data: DataFolder) -> int:
    """Unpacks a backup, and puts it in place once all of it is checked. Returns the number of submissions."""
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
                _verify(staged.database, staged.snapshots)
                with closing(connect_to_read(staged.database)) as db:
                    count: int = db.execute("SELECT count(*) FROM submissions").get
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


def _verify(database: Path, snapshots: Path) -> list[str]:
    """Checks a database and the files that it names, and returns their hashes. Raises ValueError."""
    if not database.exists():
        raise ValueError("it holds no database")
    migrations.check(database, "the backup's database")
    with closing(connect_to_read(database)) as db:
        if db.pragma("integrity_check") != "ok":
            raise ValueError("its database is damaged")
        needed = sorted(versions.files(db) | images.files(db))
        for hash in needed:
            path = snapshots / hash
            if not path.exists() or hash_of(path) != hash:
                if hash in images.files(db):
                    raise ValueError(f"the image sha256:{hash} is missing or damaged; add it again")
                raise ValueError(
                    f"test file {hash} of {versions.problem_with_file(db, hash)} is missing or damaged"
                )
    return needed
