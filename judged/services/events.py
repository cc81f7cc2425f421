"""The one stream of events, and what every service has in common.

An event is a numbered row, written in the transaction that makes the change. After each commit the new ones
go to every listener, in order and before the writer hears that it is done. So nobody is told of a change
that is then rolled back, and no change is committed untold.
"""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from judged.log import log
from judged.schema.accounts import Account
from judged.schema.contests import LogEntry
from judged.store import events
from judged.store.database import Connection, Database, StorageError
from judged.store.events import Event, EventKind

__all__ = ["Clock", "Event", "Events", "Service", "Signal"]

Clock = Callable[[], int]  # milliseconds since the epoch; leases and limits use the monotonic clock instead

_KEPT_MS = 86_400_000  # for events that belong to no contest
_PRUNED_AT_ONCE = 5000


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


class Events:
    """Writes events, and hands them out once they are committed."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self.listeners: list[Callable[[Sequence[Event]], None]] = []
        self.closed = asyncio.Event()  # every stream ends when it is set
        self._db = db
        self._clock = clock
        self.last = events.last_number(db.reader)  # the number of the last that was handed out
        self._signals: WeakValueDictionary[Hashable, Signal] = WeakValueDictionary()
        db.on_commit.append(self._hand_out)

    def emit(
        self,
        db: Connection,
        kind: EventKind,
        contest: str | None = None,
        *,
        team: str | None = None,
        problem: str | None = None,
        account: int | None = None,
        subject: int | None = None,
    ) -> None:
        events.add(db, self._clock(), kind, contest, team, problem, account, subject)

    def emit_for_submission(self, db: Connection, id: int, kind: EventKind = "result") -> None:
        events.add_for_submission(db, self._clock(), kind, id)

    def audit(
        self, db: Connection, actor: Account, action: str, detail: str, contest: str | None = None
    ) -> None:
        """Logs what an admin or the jury did. Call it last in the write that does it."""
        events.log(db, LogEntry(self._clock(), actor.name, action, detail, contest))
        log("admin", user=actor.name, action=action, detail=detail, contest=contest)

    def signal(self, *topic: Hashable) -> Signal:
        """The signal that `fire` gives for this topic. It is forgotten when nobody holds it any more."""
        return self._signals.setdefault(topic, Signal())

    def fire(self, *topic: Hashable) -> None:
        """Wakes whoever waits for this topic. Listeners call it, to say who is concerned by an event."""
        if signal := self._signals.get(topic):
            signal.fire()

    def close(self) -> None:
        self.closed.set()
        for signal in list(self._signals.values()):
            signal.fire()

    async def prune(self) -> None:
        with suppress(StorageError):
            before_ms = self._clock() - _KEPT_MS
            while await self._db.write(lambda db: events.prune(db, before_ms, _PRUNED_AT_ONCE), heavy=True):
                pass

    def _hand_out(self) -> None:
        if new := events.after(self._db.reader, self.last):
            self.last = new[-1].number
            for listener in self.listeners:
                listener(new)


@dataclass
class Service:
    """What every service is given. Each adds the few other things that it needs."""

    db: Database
    events: Events
    clock: Clock
