"""Scoreboards: each contest's standings, kept in memory in step with the events, and who sees which."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from msgspec.structs import replace

from judged.contest.clics import scoreboard as clics
from judged.contest.model import Contest, Leaderboard, LeaderboardCell
from judged.contest.standings import Board, Onlooker, Standings, leaderboard, result
from judged.errors import JudgeError
from judged.schema.accounts import Account
from judged.schema.contests import BoardQuery, StandingsEvent, StreamQuery
from judged.services import permissions
from judged.services.clarifications import Clarifications
from judged.services.events import Events, Service, Signal
from judged.services.refusals import Refusal, forbidden, not_found
from judged.store import contests, rejudges, teams
from judged.store.database import Connection, Database, connect_to_read
from judged.store.events import Event

_SLICE_SECONDS = 0.001
# A loop that never waits takes the GIL back before the thread that commits has woken up, time after time.
_BREATH_SECONDS = 0.000_05
_PATIENCE_SECONDS = 1  # for a rebuild, after which a reader is given the standings from before it
_LARGEST_ON_THE_LOOP = 500  # teams
_GAP_SECONDS = 0.2  # between two batches of a stream, however fast verdicts come
_QUIET_SECONDS = 15


@dataclass
class Scoreboards(Service):
    clarifications: Clarifications
    _live: dict[str, "LiveStandings"] = field(default_factory=dict)  # of the contests that someone looks at

    def __post_init__(self) -> None:
        self.events.listeners.append(self._heard)

    async def board(self, viewer: Account, id: str, jury: bool = False) -> Board:
        """The public board or the jury's. Use it before the next await, since it changes in place."""
        standings = await self.live(self._watched(viewer, id, jury)).current()
        if jury:
            return standings.jury
        # The standings may be older than the settings, and it is today's that say who sees what.
        db, contest, now = self.db.reader, self._watched(viewer, id, jury), self.clock()
        board = standings.public
        if permissions.sees_only_own(db, viewer, contest, now):
            board = board.only(self.onlooker(viewer, contest).team_id)
        if not (
            permissions.never_ran(db, contest, now) or permissions.awaits_start(db, viewer, contest, now)
        ):
            return board
        nameless = board.copy()
        nameless.contest = replace(standings.contest, problems=())
        return nameless

    async def page(self, viewer: Account, id: str, query: BoardQuery, skip: int = 0) -> Leaderboard:
        board = await self.board(viewer, id, query.jury)
        onlooker = self.onlooker(viewer, board.contest)
        return leaderboard(board, self.clock(), onlooker, query.cursor, query.limit, skip, query.group)

    async def as_clics(self, viewer: Account, id: str, query: BoardQuery) -> bytes:
        """The whole CLICS scoreboard object, as JSON."""

        def encoded(board: Board) -> bytes:
            return b"".join(clics.scoreboard(board, now, clics.state(board.contest, now), onlooker))

        board, now = await self.board(viewer, id, query.jury), self.clock()
        onlooker = self.onlooker(viewer, board.contest)
        board = board.of_group(query.group) if query.group else board
        large = len(board.rows) > _LARGEST_ON_THE_LOOP
        return await asyncio.to_thread(encoded, board.copy()) if large else encoded(board)

    def onlooker(self, viewer: Account, contest: Contest) -> Onlooker:
        team = self.db.recall(teams.of_account, contest.id, viewer.id)
        return Onlooker(team.id if team else None, permissions.is_jury(viewer, contest.id))

    async def own_results(self, viewer: Account, id: str) -> dict[str, LeaderboardCell]:
        """The viewer's team's results by problem, frozen or not. They never say who was first."""
        contest = permissions.contest_for(self.db.reader, viewer, id)
        team = self.db.recall(teams.of_account, contest.id, viewer.id)
        if team is None or not permissions.has_begun_for(self.db.reader, viewer, contest, self.clock()):
            return {}
        standings = await self.live(contest).current()
        row = standings.jury.rows.get(team.id)
        cells = zip(standings.contest.problems, row.cells, strict=True) if row else ()
        return {problem.id: result(cell) for problem, cell in cells}

    def is_shown(self, viewer: Account, contest: Contest) -> bool:
        """True if the viewer may read the public board."""
        return permissions.may_see_board(self.db.reader, viewer, contest)

    def signal(self, viewer: Account, id: str, jury: bool = False) -> Signal:
        """Fires when that board changes, and when the contest starts, freezes or ends.

        The public one stays silent about a frozen verdict, and a private one about every other team. Which
        one it is may change, so a stream asks again after each time that it fires.
        """
        live = self.live(contest := self._watched(viewer, id, jury))
        if permissions.sees_only_own(self.db.reader, viewer, contest, self.clock()):
            return live.private.setdefault(self.onlooker(viewer, contest).team_id, Signal())
        return live.jury if jury else live.public

    def follow(
        self, viewer: Account, id: str, query: StreamQuery
    ) -> AsyncGenerator[list[tuple[str, object]]]:
        """A contest's stream: `standings` at once and when that board changes, and each new `message`.

        An empty batch says that nothing is new. It ends when the daemon stops or the contest is deleted.
        """
        self._watched(viewer, id, query.jury)

        async def batches(after: int) -> AsyncGenerator[list[tuple[str, object]]]:
            told = None
            while not self.events.closed.is_set():
                signals = self.signal(viewer, id, query.jury), self.clarifications.signal(viewer, id)
                contest, seen = self._watched(viewer, id, query.jury), [signal.count for signal in signals]
                batch: list[tuple[str, object]] = [("standings", StandingsEvent(contest.version))] * (
                    (signals[0], seen[0]) != told
                )
                told = signals[0], seen[0]
                if permissions.is_admitted(self.db.reader, viewer, contest):
                    for said in self.clarifications.listing(viewer, id, after):
                        batch.append(("message", said))
                        after = said.id
                yield batch
                await asyncio.sleep(_GAP_SECONDS * bool(batch))
                waits = [
                    asyncio.create_task(one.wait(count)) for one, count in zip(signals, seen, strict=True)
                ]
                try:
                    await asyncio.wait(waits, timeout=_QUIET_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for wait in waits:
                        wait.cancel()

        return batches(query.after)

    def freshness(self) -> dict[str, tuple[float, int]]:
        """For each contest that someone looks at: the seconds that its standings lag, and their version."""
        return {id: live.freshness() for id, live in self._live.items()}

    def live(self, contest: Contest) -> "LiveStandings":
        if contest.id not in self._live:
            self._live[contest.id] = LiveStandings(self.db, self.events, contest.id)
        return self._live[contest.id]

    async def close(self) -> None:
        await asyncio.gather(*(live.close() for live in self._live.values()))

    def _watched(self, viewer: Account, id: str, jury: bool) -> Contest:
        contest = permissions.contest_for(self.db.reader, viewer, id)
        if jury and not permissions.is_jury(viewer, contest.id):
            raise forbidden("only the jury may see the jury's standings")
        if not self.is_shown(viewer, contest):
            raise permissions.not_registered(viewer, contest)
        return contest

    def _heard(self, events: Sequence[Event]) -> None:
        # Rebuilds first, or a rejudge of the same commit could get into the standings a cell at a time.
        for event in sorted(events, key=lambda event: event.kind not in ("contest", "results")):
            if (live := self._live.get(event.contest or "")) is None:
                continue
            if event.kind in ("submission", "result", "team", "moment") and event.team:
                live.update(event.team, event.problem)
            elif event.kind == "moment":
                live.fire()
            elif event.kind in ("contest", "results"):
                contest = contests.get(self.db.reader, live.id)
                if contest is None or contest.deleting:
                    self._live.pop(live.id).abandon()
                else:
                    live.rebuild()


class LiveStandings:
    """One contest's standings. A result updates one cell, and any other change has them built anew."""

    def __init__(self, db: Database, events: Events, id: str) -> None:
        self.id = id
        self.public, self.jury = events.signal("public board", id), events.signal("jury's board", id)
        self.private: WeakValueDictionary[str | None, Signal] = WeakValueDictionary()  # by team
        self._db = db
        self._standings: Standings | None = None
        self._outdated = False
        self._behind_since = 0.0
        self._rebuilding: asyncio.Task[None] | None = None
        self._missed: set[tuple[str, str | None]] = set()  # the cells that changed during that rebuild
        self.rebuild()

    async def current(self, patiently: bool = False) -> Standings:
        """The standings, once any rebuild is done. An impatient caller may get those from before it."""
        if self._outdated:  # the last rebuild failed
            self.rebuild()
        if self._rebuilding:
            await asyncio.wait(
                [self._rebuilding], timeout=_PATIENCE_SECONDS if self._standings and not patiently else None
            )
        if self._standings:
            return self._standings
        if contests.get(self._db.reader, self.id) is None:
            raise not_found(f"contest {self.id}")
        raise JudgeError(f"the standings of {self.id} could not be built; see the daemon's log")

    def freshness(self) -> tuple[float, int]:
        lag = time.monotonic() - self._behind_since if self._rebuilding or self._outdated else 0
        return lag, self._standings.contest.version if self._standings else 0

    def rebuild(self) -> None:
        if not (self._rebuilding or self._outdated):
            self._behind_since = time.monotonic()
        self._outdated = True
        self._rebuilding = self._rebuilding or asyncio.create_task(self._rebuild())

    def update(self, team_id: str, problem_id: str | None) -> None:
        """Reads one cell again or, with no problem, enters a new team."""
        if self._rebuilding:
            self._missed.add((team_id, problem_id))
        elif rejudges.switching(self._db.reader):  # which must not get into the standings a cell at a time
            self.rebuild()
        elif self._standings:
            changes = _update(self._db.reader, self._standings, team_id, problem_id)
            signals = self.jury, self.public, self.private.get(team_id)
            for signal, changed in zip(signals, (*changes, any(changes)), strict=True):
                if signal and changed:
                    signal.fire()

    def fire(self) -> None:
        for signal in self.jury, self.public, *self.private.values():
            signal.fire()

    def abandon(self) -> None:
        if self._rebuilding:
            self._rebuilding.cancel()
        self.fire()

    async def close(self) -> None:
        self.abandon()
        with suppress(asyncio.CancelledError):
            await (self._rebuilding or asyncio.sleep(0))

    async def _rebuild(self) -> None:
        """Gives the event loop a turn every millisecond. A thread would keep the GIL five times as long."""
        try:
            while self._outdated:
                while rejudges.switching(self._db.reader):
                    await asyncio.sleep(_GAP_SECONDS / 4)
                self._outdated, pause = False, time.perf_counter() + _SLICE_SECONDS
                for _ in self._steps():
                    if time.perf_counter() > pause:
                        time.sleep(_BREATH_SECONDS)
                        await asyncio.sleep(0)
                        pause = time.perf_counter() + _SLICE_SECONDS
                self.fire()
        except Exception:
            self._outdated = True
            raise
        finally:
            self._rebuilding = None

    def _steps(self) -> Iterator[None]:
        """Builds new standings beside the old ones, and switches to them in the last step."""
        self._missed.clear()
        with closing(connect_to_read(self._db.path)) as db, db:
            self._outdated = rejudges.switching(db) is not None
            if self._outdated or (contest := contests.get(db, self.id)) is None:
                return
            standings = Standings(contest)
            yield from _filling(db, standings)
        while self._missed and not self._outdated:  # else another rebuild follows
            if rejudges.switching(self._db.reader):
                self._outdated = True
                return
            _update(self._db.reader, standings, *self._missed.pop())
            yield
        parts = self._standings.parts() if self._standings else []
        self._standings = standings
        while parts:  # freeing a million cells at once would stall the loop for almost half a second
            del parts[-200:]
            yield


def built(db: Connection, contest: Contest) -> Standings:
    """The standings, built all at once, for work that is off the event loop."""
    if rejudges.switching(db):
        raise Refusal(503, "unavailable", "a rejudge is being applied; try again in a moment", 2)
    standings = Standings(contest)
    for _ in _filling(db, standings):
        pass
    return standings


def _filling(db: Connection, standings: Standings) -> Iterator[None]:
    """Enters one team, with all its runs, at each step."""
    runs = contests.runs_by_team(db, standings.contest)
    head = next(runs, None)
    for team in teams.every(db, standings.contest.id):
        while head and head[0] < team.id:  # of a team that has been deleted
            head = next(runs, None)
        standings.update(team, head[1] if head and head[0] == team.id else {})
        yield


def _update(db: Connection, standings: Standings, team_id: str, problem_id: str | None) -> tuple[bool, bool]:
    contest = standings.contest
    if (team := teams.get(db, contest.id, team_id)) is None:
        return False, False
    if problem_id is None:
        return standings.update(team, {})
    found = dict(contests.runs_by_team(db, contest, team_id, problem_id))
    return standings.update(team, found.get(team_id, {problem_id: []}))
