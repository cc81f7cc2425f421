"""Keeps one contest's standings in step with the database."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from judged.contest.model import Contest
from judged.contest.standings import Standings
from judged.daemon.refusal import not_found
from judged.errors import JudgeError
from judged.store import contests, teams
from judged.store.database import Connection, connect_to_read

if TYPE_CHECKING:
    from judged.daemon.core import Daemon

_SLICE_SECONDS = 0.001
# A loop that never waits takes the GIL back before the thread that commits has woken up, time after time.
_BREATH_SECONDS = 0.000_05
_PATIENCE_SECONDS = 1  # for a rebuild, after which a reader is given the standings from before it


class Signal:
    """Counts changes. Any number of tasks can wait for the next one, at no cost until it comes."""

    def __init__(self) -> None:
        self.count = 0
        self._next = asyncio.Event()

    def fire(self) -> None:
        self.count += 1
        self._next.set()
        self._next = asyncio.Event()

    async def wait(self, seen: int) -> int:
        """Returns the count as soon as it is not `seen`."""
        if self.count == seen:
            await self._next.wait()
        return self.count


def filling(db: Connection, standings: Standings) -> Iterator[None]:
    """Enters one team, with all its runs, at each step."""
    runs = contests.runs_by_team(db, standings.contest)
    head = next(runs, None)
    for team in teams.every(db, standings.contest.id):
        while head and head[0] < team.id:  # of a team that has been deleted
            head = next(runs, None)
        standings.update(team, head[1] if head and head[0] == team.id else {})
        yield


def built(db: Connection, contest: Contest) -> Standings:
    """All at once, for work that is off the event loop."""
    standings = Standings(contest)
    for _ in filling(db, standings):
        pass
    return standings


class Projection:
    def __init__(self, daemon: "Daemon", contest_id: str) -> None:
        self.public, self.jury, self.messages = Signal(), Signal(), Signal()
        self._daemon = daemon
        self._id = contest_id
        self._standings: Standings | None = None
        self._revision: int | None = None
        self._stale = False  # whatever the revision says
        self._rebuilt: asyncio.Event | None = None  # there while a rebuild goes on
        self._missed: set[tuple[str, str | None]] = set()  # by that rebuild

    async def standings(self) -> Standings:
        self.refresh()
        if self._rebuilt:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS if self._standings else None):
                    while self._rebuilt:
                        await self._rebuilt.wait()
        if self._standings:
            return self._standings
        if contests.revision(self._daemon.db.reader, self._id) is None:
            raise not_found(f"contest {self._id}")
        raise JudgeError(f"the standings of {self._id} could not be built; see the daemon's log")

    def refresh(self, anyway: bool = False) -> None:
        """Starts a rebuild if the contest has changed."""
        self._stale |= anyway
        if self._rebuilt:
            return
        if self._stale or contests.revision(self._daemon.db.reader, self._id) != self._revision:
            self._rebuilt = asyncio.Event()
            self._daemon.spawn(self._rebuild(self._rebuilt))

    def update(self, team_id: str, problem_id: str | None) -> None:
        """Reads one cell again or, with no problem, enters a new team."""
        db = self._daemon.db.reader
        with db:  # one snapshot, or a rejudge could be let into the standings a cell at a time
            self.refresh()
            if self._rebuilt:
                self._missed.add((team_id, problem_id))
            elif self._standings:
                changes = _update(db, self._standings, team_id, problem_id)
                for signal, changed in zip((self.jury, self.public), changes, strict=True):
                    if changed:
                        signal.fire()

    def fire_all(self) -> None:
        for signal in self.jury, self.public, self.messages:
            signal.fire()

    async def _rebuild(self, rebuilt: asyncio.Event) -> None:
        old = self._standings
        try:
            await _in_slices(self._steps())
        finally:
            self._rebuilt = None
            rebuilt.set()
        self.fire_all()
        self.refresh()
        if old and old is not self._standings:
            self._daemon.spawn(_discard(old))

    def _steps(self) -> Iterator[None]:
        """Builds new standings beside the old ones, and switches to them in the last step."""
        self._stale = False
        self._missed.clear()
        with closing(connect_to_read(self._daemon.db.path)) as db, db:
            revision, contest = contests.revision(db, self._id), contests.get(db, self._id)
            standings = Standings(contest) if contest else None
            if standings:
                yield from filling(db, standings)
        db = self._daemon.db.reader
        while standings and self._missed:
            with db:
                if contests.revision(db, self._id) != revision:
                    break  # another rebuild follows
                _update(db, standings, *self._missed.pop())
            yield
        self._standings, self._revision = standings, revision


def _update(db: Connection, standings: Standings, team_id: str, problem_id: str | None) -> tuple[bool, bool]:
    contest = standings.contest
    if (team := teams.get(db, contest.id, team_id)) is None:
        return False, False
    if problem_id is None:
        return standings.update(team, {})
    found = dict(contests.runs_by_team(db, contest, team_id, problem_id))
    return standings.update(team, found.get(team_id, {problem_id: []}))


async def _in_slices(steps: Iterator[None]) -> None:
    """The event loop gets a turn every millisecond. A thread would keep the GIL five times as long."""
    pause = time.perf_counter() + _SLICE_SECONDS
    for _ in steps:
        if time.perf_counter() > pause:
            time.sleep(_BREATH_SECONDS)
            await asyncio.sleep(0)
            pause = time.perf_counter() + _SLICE_SECONDS


async def _discard(standings: Standings) -> None:
    """Freeing a million cells at once would stall the loop. Readers never keep a board across an await."""
    await _in_slices(standings.jury.dismantle())
    await _in_slices(standings.public.dismantle())
