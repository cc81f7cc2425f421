"""Scoreboards as HTML. Each change is drawn once, and viewers are sent only the rows that differ."""

import asyncio
import hashlib
import time

import msgspec
from markupsafe import Markup
from msgspec.structs import replace

from judged.contest.model import Leaderboard, LeaderboardRow
from judged.daemon.contests import viewing
from judged.daemon.contests.projection import Signal
from judged.daemon.core import Daemon
from judged.store.accounts import Account
from judged.web.html import fragment

ROWS = 500  # to a page
_GAP_SECONDS = 0.25  # between two drawings of one board, however fast verdicts come


class Drawing:
    """One page of a board at one moment. It holds nothing that is particular to a viewer."""

    def __init__(self, board: Leaderboard, before: "Drawing | None") -> None:
        self.head = fragment("board_head", board=board)
        self.is_last = board.next_cursor is None
        self.ranks = {entry.team_id: entry.rank for entry in board.rows}
        # Rank is left out of a row's HTML, since one verdict can change it for most teams.
        self._entries = {entry.team_id: replace(entry, rank=None) for entry in board.rows}
        reusable: dict[str, LeaderboardRow] = before._entries if before and before.head == self.head else {}
        self.cells: dict[str, Markup] = {
            team: before.cells[team]
            if before and reusable.get(team) == entry
            else fragment("board_row", entry=entry, scored=board.scoring != "icpc")
            for team, entry in self._entries.items()
        }
        self.digest = hashlib.sha256(msgspec.msgpack.encode((str(self.head), board.rows))).hexdigest()[:16]
        self._changes: dict[str, msgspec.Raw] = {}

    def since(self, before: "Drawing | None") -> msgspec.Raw:
        """What the script needs to turn that drawing into this one."""
        key, old = (before.digest, before.cells) if before else ("", {})
        if key not in self._changes:
            rows = {team: str(cells) for team, cells in self.cells.items() if cells != old.get(team)}
            change = {"head": str(self.head), "order": list(self.ranks.items()), "rows": rows}
            self._changes[key] = msgspec.Raw(msgspec.json.encode(change))
        return self._changes[key]


class Sheet:
    """The latest drawing of one page of the board whose changes `signal` counts."""

    def __init__(self, daemon: Daemon, signal: Signal, skip: int) -> None:
        self.signal = signal
        self._daemon = daemon
        self._skip = skip
        self._turn = asyncio.Lock()
        self._drawing: Drawing | None = None
        self._changes = -1  # how many the standings had had
        self._state: object = None  # what the clock alone changes
        self._drawn_at = 0.0

    async def latest(self, viewer: Account, contest: viewing.ContestView, jury: bool) -> Drawing:
        """No older than this call."""
        wanted, state = self.signal.count, (contest.phase(contest.now_ms), contest.is_frozen)
        async with self._turn:
            if self._drawing is None or self._changes < wanted or self._state != state:
                await asyncio.sleep(self._drawn_at + _GAP_SECONDS - time.monotonic())
                changes = self.signal.count
                board = await viewing.page(
                    self._daemon, viewer, contest.id, jury, limit=ROWS, skip=self._skip
                )
                self._drawing = Drawing(board, self._drawing)
                self._changes, self._state, self._drawn_at = changes, state, time.monotonic()
            return self._drawing
