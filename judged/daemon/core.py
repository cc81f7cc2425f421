"""The running daemon: the one object that requests, pages and workers meet in."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from judged.daemon.accounts.throttle import Throttle
from judged.daemon.contests.hub import Contests
from judged.daemon.data import DataFolder
from judged.daemon.limits import Limits
from judged.daemon.policy import Policy
from judged.daemon.problems.catalog import Catalog
from judged.daemon.problems.watcher import Watcher
from judged.daemon.settings import Settings
from judged.dispatch.dispatcher import Dispatcher, DispatchSettings
from judged.dispatch.local import LocalTransport
from judged.log import log
from judged.sandbox import default_jobs
from judged.store import accounts, queue
from judged.store.accounts import Account, LogEntry
from judged.store.database import Connection, Database
from judged.store.line import Line


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000


def default_workers(cores: int) -> int:
    return cores - 1 if cores > 2 else cores


class Daemon:
    """Make it on the event loop, with the data folder claimed."""

    def __init__(
        self,
        data: DataFolder,
        problems: Path | None,
        settings: Settings,
        clock: Callable[[], int] = wall_clock_ms,
    ) -> None:
        data.prepare()
        self.data = data
        self.settings = settings
        self.clock = clock  # for what people see; leases and limits run on the monotonic clock
        self.hidden = (data.path, problems) if problems else (data.path,)
        self.db = Database(data.database)
        self.line = Line(self.db.writer)
        self.db.on_rollback.append(self.line.rebuild)
        self.limits = Limits(self)
        self.throttle = Throttle()
        self.policy = Policy(self)
        local = LocalTransport(
            settings.workers or default_workers(default_jobs()), data.snapshots, self.hidden
        )
        own = DispatchSettings(
            snapshots=data.snapshots,
            lease_seconds=settings.lease_seconds,
            judging_seconds=settings.judging_seconds,
        )
        self.dispatcher = Dispatcher(self.db, self.line, own, [local], clock, self.policy)
        self.live, self.meter = self.dispatcher.live, self.dispatcher.meter
        self.toolchains = self.dispatcher.toolchains
        self.judged: list[int] = []  # in the write under way
        self.db.on_commit.append(self._announce_judged)
        self.catalog = Catalog(self)
        self.watcher = Watcher(self, problems) if problems else None
        # Each hears of submissions that have arrived or gone, or whose current result has changed.
        self.on_change: list[Callable[[Sequence[int]], None]] = []
        self.contests = Contests(self)
        self.closing = asyncio.Event()  # streams end when it is set
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            self.spawn(self.catalog.prune_hourly())
            if self.watcher:
                self.spawn(self.watcher.run())
            self.spawn(self.contests.run())
            async with self.dispatcher.running():
                if self.watcher:  # a few problems are there for the first request; many come while it serves
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self.watcher.first_scan.wait(), 2)
                yield
        finally:
            while self._tasks:
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks)
            await self.catalog.close()
            await self.db.close()

    async def drain(self) -> None:
        """Lets running jobs finish. One that takes too long is judged after the restart, at no cost."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.dispatcher.drain(), self.settings.drain_seconds)

    def end_streams(self) -> None:
        self.closing.set()
        self.live.touch_all()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` in the background, until it returns or the daemon stops."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def changed(self, ids: Sequence[int]) -> None:
        """Call this after the commit. Listeners hear before followers do."""
        for listener in self.on_change:
            listener(ids)
        for id in ids:
            self.live.touch(id)

    def _announce_judged(self) -> None:
        judged, self.judged = self.judged, []
        for id in judged:
            self.changed([id])

    def audit(
        self, db: Connection, actor: Account, action: str, detail: str, contest: str | None = None
    ) -> None:
        """Call this last in the write that does what it tells of."""
        accounts.log(db, LogEntry(self.clock(), actor.name, action, detail, contest))
        log("admin", user=actor.name, action=action, detail=detail, contest=contest)

    async def release_held(self) -> None:
        await self.db.write(partial(queue.requeue, state="held"))
