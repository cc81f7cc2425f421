"""The scoreboard. Each change is drawn once, and viewers are sent only the rows that differ."""

import asyncio
import hashlib
import time
from weakref import WeakKeyDictionary

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec.structs import replace

from judged.contest.model import Leaderboard, LeaderboardRow
from judged.http.calls import Call, Routes
from judged.http.streams import Batches
from judged.schema.contests import BoardQuery, ContestView
from judged.services.events import Signal
from judged.services.refusals import not_found
from judged.web.html import PageQuery, fragment, page
from judged.web.live import AUDIENCES, live

ROWS = 500  # to a page
_GAP_SECONDS = 0.25  # between two drawings of one board, however fast verdicts come
route = Routes()


class ScoreboardQuery(PageQuery):
    jury: bool = False  # never by default, or a projector would show what is frozen
    projector: bool = False
    have: str = ""  # the digest of the drawing that the page shows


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
    """The latest drawing of one page of a board."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._drawing: Drawing | None = None
        self._changes = -1  # how many the standings had had
        self._state: object = None  # what the clock alone changes
        self._drawn_at = 0.0

    async def latest(
        self, call: Call, query: ScoreboardQuery, contest: ContestView, signal: Signal
    ) -> Drawing:
        """A drawing that is no older than this call."""
        wanted, state = signal.count, (contest.phase(contest.now_ms), contest.is_frozen)
        async with self._turn:
            if self._drawing is None or self._changes < wanted or self._state != state:
                await asyncio.sleep(self._drawn_at + _GAP_SECONDS - time.monotonic())
                changes, asked = signal.count, BoardQuery(query.jury, limit=ROWS)
                board = await call.services.scoreboards.page(
                    call.account, contest.id, asked, (query.page - 1) * ROWS
                )
                self._drawing = Drawing(board, self._drawing)
                self._changes, self._state, self._drawn_at = changes, state, time.monotonic()
            return self._drawing


# By the board's signal and the page's number, so they go when a deleted contest's signal does.
SHEETS = web.AppKey("sheets", WeakKeyDictionary[Signal, dict[int, Sheet]])


async def _drawing(call: Call, query: ScoreboardQuery) -> tuple[ContestView, Drawing]:
    """Waits for standings that are being rebuilt, and refuses a viewer who may not see them."""
    scoreboards = call.services.scoreboards
    signal = scoreboards.signal(call.account, call.part(), query.jury)
    if query.page > 1:
        board = await scoreboards.board(call.account, call.part(), query.jury)
        if (query.page - 1) * ROWS >= len(board.rows):
            raise not_found(f"page {query.page} of this scoreboard")
    sheet = call.request.app[SHEETS].setdefault(signal, {}).setdefault(query.page, Sheet())
    contest = call.services.contests.show(call.account, call.part())
    return contest, await sheet.latest(call, query, contest, signal)


async def _own_row(call: Call, query: ScoreboardQuery) -> LeaderboardRow | None:
    return (
        await call.services.scoreboards.page(call.account, call.part(), BoardQuery(query.jury, limit=1))
    ).my_row


def _query(call: Call) -> ScoreboardQuery:
    """The page's query. A projector always shows the public board."""
    query = call.query(ScoreboardQuery)
    return replace(query, jury=False) if query.projector else query


@route("GET /contests/{id}/scoreboard", public=True)
async def show(call: Call) -> web.Response:
    query = _query(call)
    contest, drawing = await _drawing(call, query)
    return page(
        call, "scoreboard", contest=contest, drawing=drawing, query=query, mine=await _own_row(call, query)
    )


@route("GET /contests/{id}/scoreboard/live", public=True)
async def follow(call: Call) -> web.StreamResponse:
    query = _query(call)
    signal = call.services.scoreboards.signal(call.account, call.part(), query.jury)

    async def batches() -> Batches:
        shown, digest, told_times, told_rank = None, query.have, None, None
        async for _ in call.request.app[AUDIENCES].steps(signal):
            contest, drawing = await _drawing(call, query)
            elsewhere = contest.my_team and contest.my_team.id not in drawing.ranks
            mine = await _own_row(call, query) if elsewhere else None
            rank = mine.rank if mine else None
            times = contest.state, contest.start_ms, contest.end_ms, contest.is_frozen
            events: list[tuple[str, object]] = []
            if drawing.digest != digest:
                events.append(("board", drawing.since(shown)))
            if shown is None or rank != told_rank:
                events.append(("place", rank))
            if times != told_times:
                events += [("clock", str(fragment("clock", contest=contest))), ("now", call.services.clock())]
            shown, digest, told_times, told_rank = drawing, drawing.digest, times, rank
            yield events

    return await live(call, batches())
