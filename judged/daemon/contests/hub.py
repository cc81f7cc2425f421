"""The live contests: their standings, and what happens when the clock reaches one of their moments."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from judged.contest.model import Contest
from judged.daemon.contests.projection import Projection
from judged.store import contests, teams
from judged.store.database import Connection, StorageError

if TYPE_CHECKING:
    from judged.daemon.core import Daemon

_MOST_UPDATES = 200  # at once; more would stall the event loop, which a rebuild does not
_LONGEST_SLEEP_SECONDS = 30  # the wall clock may be stepped meanwhile


class Contests:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._projections: dict[str, Projection] = {}  # of the contests that someone has looked at
        self._edited = asyncio.Event()
        self._windows: list[range] = []  # from each contest's start to its last team's deadline
        daemon.on_change.append(self._changed)

    def projection(self, contest: Contest) -> Projection:
        if contest.id not in self._projections:
            self._projections[contest.id] = Projection(self._daemon, contest.id)
        return self._projections[contest.id]

    def refresh(self, anyway: bool = False) -> None:
        """Call this after committing a change to a contest or its teams."""
        self._edited.set()
        for projection in self._projections.values():
            projection.refresh(anyway)

    def any_running(self) -> bool:
        now = self._daemon.clock()
        return any(now in window for window in self._windows)

    async def pin(self, contest: Contest, again: bool = False) -> dict[str, str]:
        """Notes each language's fingerprint, unless that has been done."""
        pinned = None if again else contests.toolchains(self._daemon.db.reader, contest.id)
        if pinned is not None:
            return pinned
        found = await self._daemon.toolchains.fingerprints(again)

        def write(db: Connection) -> None:
            if again or contests.toolchains(db, contest.id) is None:
                contests.pin(db, contest.id, found)

        await self._daemon.db.write(write)
        return found

    async def run(self) -> None:
        """Sleeps for good while no contest has a moment ahead of it."""
        self._daemon.spawn(self._end_streams())
        before = self._daemon.clock()
        while True:
            self._edited.clear()
            db, now, ahead = self._daemon.db.reader, self._daemon.clock(), []
            scheduled = [
                (c, c.start_ms) for c in contests.every(db) if c.start_ms is not None and not c.draft
            ]
            self._windows = [range(start, teams.last_deadline_ms(db, c) or 0) for c, start in scheduled]
            for contest, start in scheduled:
                end = start + contest.duration_ms
                moments = start, end - contest.freeze_ms, end
                ahead += [moment for moment in moments if moment > now]
                if any(before < moment <= now for moment in moments):
                    self.projection(contest).fire_all()
                if contest.phase(now) == "running":
                    self.projection(contest).refresh()
                    with suppress(StorageError):  # then the first submission pins them
                        await self.pin(contest)
            before = now
            sleep = min((min(ahead) - self._daemon.clock()) / 1000, _LONGEST_SLEEP_SECONDS) if ahead else None
            with suppress(TimeoutError):
                async with asyncio.timeout(sleep):
                    await self._edited.wait()

    async def _end_streams(self) -> None:
        await self._daemon.closing.wait()
        for projection in self._projections.values():
            projection.fire_all()

    def _changed(self, ids: Sequence[int]) -> None:
        if not self._projections:
            return
        if len(ids) > _MOST_UPDATES:
            self.refresh(anyway=True)
            return
        cells = contests.cells_of(self._daemon.db.reader, list(ids))
        if len(cells) != 1:
            self.refresh()
        for contest, team, problem in set(cells):
            if team and contest and (projection := self._projections.get(contest)):
                projection.update(team, problem)
