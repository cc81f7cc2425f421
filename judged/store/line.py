"""The order in which queued submissions get their turn.

This is an index of the submissions table, kept in memory because SQLite can count the rows before a given
one only by visiting them. Temporary triggers keep it in step with any statement that touches the table.

Each lane is served in rounds, and an owner has one job in a round. A newcomer joins the round being served,
so a flood from one owner delays another by one job.
"""

import threading
from bisect import bisect_left, insort
from collections.abc import Container
from itertools import takewhile
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from judged.schema.submissions import Lane, Mode
from judged.store.database import Connection
from judged.store.submissions import IN_STATE

LANES: tuple[Lane, ...] = ("contest", "practice", "rejudge")
MODES: tuple[Mode, ...] = ("submit", "run")

_COLUMNS = "{0}id, iif({0}rejudge, 'rejudge', {0}lane), {0}mode, {0}owner, {0}attempts"
_ENTER = f"SELECT line_enter({_COLUMNS.format('new.')}) WHERE new.state = 'queued';"
_LEAVE = "SELECT line_leave(old.id) WHERE old.state = 'queued';"
_TRIGGERS = f"""
    CREATE TEMP TRIGGER line_insert AFTER INSERT ON submissions BEGIN {_ENTER} END;
    CREATE TEMP TRIGGER line_update AFTER UPDATE OF state ON submissions BEGIN {_LEAVE} {_ENTER} END;
    CREATE TEMP TRIGGER line_delete AFTER DELETE ON submissions BEGIN {_LEAVE} END;
"""


class _Place(NamedTuple):
    round: int
    id: int
    owner: str


class _Rounds:
    """The real submissions of one lane, or its sample runs."""

    def __init__(self) -> None:
        self.places: SortedList[_Place] = SortedList()
        self.heads: SortedList[_Place] = SortedList()  # each owner's first
        self._by_owner: dict[str, list[_Place]] = {}
        self._round = 1
        self._served: set[str] = set()  # in this round

    def add(self, id: int, owner: str, again: bool) -> _Place:
        own = self._by_owner.setdefault(owner, [])
        turn = max(self._round + (owner in self._served), own[-1].round + 1 if own else 0)
        place = _Place(0 if again else turn, id, owner)  # one that comes again has had its wait
        if not own or place < own[0]:
            if own:
                self.heads.remove(own[0])
            self.heads.add(place)
        insort(own, place)
        self.places.add(place)
        return place

    def remove(self, place: _Place) -> None:
        own = self._by_owner[place.owner]
        self.heads.remove(own[0])
        self.places.remove(place)
        del own[bisect_left(own, place)]
        if own:
            self.heads.add(own[0])
        else:
            del self._by_owner[place.owner]

    def serve(self, place: _Place) -> None:
        if place.round > self._round:
            self._round, self._served = place.round, set()
        self._served.add(place.owner)


class Line:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._lock = threading.RLock()  # heavy writes fire the triggers from a thread
        self.rebuild()
        db.create_scalar_function("line_enter", self._enter)
        db.create_scalar_function("line_leave", self._leave)
        db.execute(_TRIGGERS)

    def rebuild(self) -> None:
        """Triggers are not told of a rollback, so this must follow one."""
        with self._lock:
            self._rounds = {(lane, mode): _Rounds() for lane in LANES for mode in MODES}
            self._places: dict[int, tuple[_Rounds, _Place]] = {}
            query = f"SELECT {_COLUMNS.format('')} FROM submissions WHERE {IN_STATE}"
            for row in sorted(self._db.execute(query, ("queued",))):
                self._enter(*row)

    def depth(self, lane: Lane) -> int:
        return len(self._rounds[lane, "submit"].places) + len(self._rounds[lane, "run"].places)

    def position(self, id: int) -> int | None:
        """1 for the job that is next; None for one that is not queued."""
        with self._lock:
            if id not in self._places:
                return None
            own, place = self._places[id]
            ahead = takewhile(lambda rounds: rounds is not own, self._rounds.values())
            return sum(len(rounds.places) for rounds in ahead) + own.places.bisect_left(place) + 1

    def next(self, lane: Lane, barred: Container[tuple[str, Mode]]) -> int | None:
        """Uses up the turn of the lane's first owner who is not `barred`. Sample runs come last."""
        for mode in MODES:
            rounds = self._rounds[lane, mode]
            for place in rounds.heads:
                if (place.owner, mode) not in barred:
                    rounds.serve(place)
                    return place.id
        return None

    def _enter(self, *row: Any) -> None:
        id, lane, mode, owner, attempts = row
        with self._lock:
            rounds = self._rounds[lane, mode]
            self._places[id] = rounds, rounds.add(id, owner, again=attempts > 0)

    def _leave(self, *row: Any) -> None:
        with self._lock:
            rounds, place = self._places.pop(row[0])
            rounds.remove(place)
