"""The problems that the daemon serves, as snapshots: reading, publishing and pruning them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from judged.log import log
from judged.packages.model import Problem
from judged.store import contests, versions
from judged.store.database import Connection, StorageError
from judged.store.versions import Version
from judged.worker import files

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


class Catalog:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        # Inferring a limit can take minutes, which must hold up neither other problems nor an admin.
        self.scanning, self.inferring, self.on_request = (daemon.dispatcher.loader() for _ in range(3))
        self.problem = lru_cache(maxsize=256)(self._problem)
        self._pruning = asyncio.Lock()
        self._keepers = 0

    async def close(self) -> None:
        await asyncio.gather(self.scanning.close(), self.inferring.close(), self.on_request.close())

    def _problem(self, version: int) -> Problem:
        """By the version's id. A file's path is its name in the snapshots folder."""
        return msgspec.msgpack.decode(versions.body(self._daemon.db.reader, version), type=Problem)

    def publish(self, db: Connection, problem: Problem) -> Version:
        before = versions.current(db, problem.slug)
        version = versions.publish(db, problem, self._daemon.clock())
        contests.note_version(db, problem)
        if version != before:
            log("published", problem=version.problem, version=version.number)
        return version

    @asynccontextmanager
    async def keeping_files(self) -> AsyncIterator[None]:
        """For work on files that no version names yet, or may soon cease to."""
        async with self._pruning:
            self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1

    async def prune(self) -> None:
        db, snapshots = self._daemon.db, self._daemon.data.snapshots
        async with self._pruning:
            if not self._keepers:
                with suppress(StorageError):
                    if count := await db.write(versions.prune, heavy=True):
                        log("pruned", versions=count)
                    await db.read(lambda db: files.prune(snapshots, versions.files(db)))

    async def prune_hourly(self) -> None:
        while True:
            await self.prune()
            await asyncio.sleep(3600)
