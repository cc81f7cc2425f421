"""The problems that the daemon serves, as snapshots: reading, publishing and pruning them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from judged.daemon.log import log
from judged.daemon.processes.child import Child
from judged.daemon.processes.messages import Failed, Reply, Request, Taken
from judged.errors import InputError
from judged.packages.model import Problem
from judged.store import contests, files, versions
from judged.store.database import Connection, StorageError
from judged.store.versions import Version

if TYPE_CHECKING:
    from judged.daemon.core import Daemon

_IDLE_SECONDS = 5


class Loader:
    """A loader process that exists only while it has work, and serves one caller at a time."""

    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._child: Child | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.Handle | None = None

    async def ask(self, request: Request) -> Reply:
        """Raises InputError with the reason if it fails."""
        daemon = self._daemon
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            if self._child is None or not self._child.alive:
                self._child = await Child.start(
                    "judged.daemon.processes.loader", daemon.data.snapshots, *daemon.hidden
                )
            try:
                self._child.send(request)
                reply = await self._child.receive()
            except asyncio.CancelledError:
                child, self._child = self._child, None
                await child.stop()
                raise
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss)
        if isinstance(reply, Failed):
            raise InputError(reply.reason)
        if isinstance(reply, Taken) and reply.warnings:
            log(
                "package_warning",
                problem=reply.problem.slug,
                count=len(reply.warnings),
                first=reply.warnings[0],
            )
        return reply

    async def close(self) -> None:
        if self._child:
            await self._child.stop()

    def _dismiss(self) -> None:
        if self._child:
            self._daemon.spawn(self._child.stop())
            self._child = None


class Catalog:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        # Inferring a limit can take minutes, which must hold up neither other problems nor an admin.
        self.scanning, self.inferring, self.on_request = Loader(daemon), Loader(daemon), Loader(daemon)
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
