"""The scoreboard. Each change is drawn once, and viewers are sent only the rows that differ."""

import asyncio
import hashlib
import time
from functools import partial
from weakref import WeakKeyDictionary

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec.structs import replace

from judged.contest.model import Leaderboard, LeaderboardRow
from judged.contest.standings import Onlooker, disguised, leaderboard
from judged.http.calls import Call, Routes
from judged.http.streams import Batches
from judged.schema.contests import BoardQuery, ContestView
from judged.services.ceremony import Reveal
from judged.services.events import Signal
from judged.services.refusals import forbidden, not_found
from judged.web.html import STATIC, PageQuery, fragment, page
from judged.web.live import AUDIENCE, live

ROWS = 500  # to a page
_GAP_SECONDS = 0.25  # between two drawings of one board, however fast verdicts come
route = Routes()


class ScoreboardQuery(PageQuery):
    jury: bool = False  # never by default, or a projector would show what is frozen
    projector: bool = False
    group: str = ""
    have: str = ""  # the digest of the drawing that the page shows


class Drawing:
    """One page of a board at one moment. It holds nothing that is particular to a viewer."""

    def __init__(self, board: Leaderboard, before: "Drawing | None") -> None:
        self.head = fragment("board_head", board=board)
        self.groups, self.group = board.groups, board.group
        self.is_last = board.next_cursor is None
        self.ranks = {entry.team_id: entry.rank for entry in board.rows}
        # Rank is left out of a row's HTML, since one verdict can change it for most teams.
        self._entries = {entry.team_id: replace(entry, rank=None) for entry in board.rows}
        reusable: dict[str, LeaderboardRow] = before._entries if before and before.head == self.head else {}
        self.cells: dict[str, Markup] = {
            team: before.cells[team] if before and reusable.get(team) == entry else _cells(board, entry)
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


def _cells(board: Leaderboard, row: LeaderboardRow) -> Markup:
    return fragment("board_row", entry=row, scored=board.scoring != "icpc")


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
                changes = signal.count
                board = await call.services.scoreboards.board(call.account, contest.id, query.jury)
                anyone, skip = Onlooker(staff=query.jury), (query.page - 1) * ROWS
                shown = leaderboard(board, contest.now_ms, anyone, None, ROWS, skip, query.group)
                self._drawing = Drawing(shown, self._drawing)
                self._changes, self._state, self._drawn_at = changes, state, time.monotonic()
            return self._drawing


# By the board's signal, the group and the page, so they go when a deleted contest's signal does.
SHEETS = web.AppKey("sheets", WeakKeyDictionary[Signal, dict[tuple[str, int], Sheet]])


async def _drawing(call: Call, query: ScoreboardQuery) -> tuple[ContestView, Drawing]:
    """Waits for standings that are being rebuilt, and refuses a viewer who may not see them."""
    scoreboards = call.services.scoreboards
    signal = scoreboards.signal(call.account, call.part(), query.jury)
    contest = call.contest()
    if query.projector and contest.private_results:
        raise forbidden(f"the results of {contest.id} are private, so they are not for a projector")
    group = None
    if query.page > 1 or query.group:  # before a sheet is kept for it
        board = await scoreboards.board(call.account, contest.id, query.jury)
        board, group = (
            (board.of_group(query.group), contest.group(query.group)) if query.group else (board, None)
        )
        if (query.page - 1) * ROWS >= max(1, len(board.rows)):
            raise not_found(f"page {query.page} of this scoreboard")
    sheets = call.request.app[SHEETS].setdefault(signal, {})
    sheet = sheets.setdefault((group.id if group else "", query.page), Sheet())
    return contest, await sheet.latest(call, query, contest, signal)


def _own_id(contest: ContestView, query: ScoreboardQuery) -> str | None:
    """The id under which the viewer's team is drawn."""
    team = contest.my_team
    return (team if query.jury else disguised(team)).id if team else None


async def _rank_elsewhere(
    call: Call, contest: ContestView, query: ScoreboardQuery, drawing: Drawing
) -> int | None:
    """The rank of the viewer's team, if that is not on this page."""
    if contest.my_team is None or _own_id(contest, query) in drawing.ranks:
        return None
    asked = BoardQuery(jury=query.jury, limit=1, group=query.group or None)
    return (await call.services.scoreboards.page(call.account, contest.id, asked)).my_rank


def _query(call: Call) -> ScoreboardQuery:
    """The page's query. A projector always shows the public board."""
    query = call.query(ScoreboardQuery)
    return replace(query, jury=False) if query.projector else query


@route("GET /contests/{id}/scoreboard", public=True)
async def show(call: Call) -> web.Response:
    query = _query(call)
    contest, drawing = await _drawing(call, query)
    return page(
        call,
        "scoreboard",
        contest=contest,
        drawing=drawing,
        query=query,
        mine=_own_id(contest, query),
        rank=await _rank_elsewhere(call, contest, query, drawing),
    )


@route("GET /contests/{id}/scoreboard/live", public=True)
async def follow(call: Call) -> web.StreamResponse:
    query = _query(call)
    signal = partial(call.services.scoreboards.signal, call.account, call.part(), query.jury)
    signal()  # which refuses a viewer who may not see it

    async def batches() -> Batches:
        shown, digest, told = None, query.have, None
        async for changed in call.request.app[AUDIENCE].steps(lambda: [signal()]):
            if not changed:
                yield [("beat", None)]
                continue
            contest, drawing = await _drawing(call, query)
            mine, rank = _own_id(contest, query), await _rank_elsewhere(call, contest, query, drawing)
            events: list[tuple[str, object]] = (
                [("board", drawing.since(shown))] if drawing.digest != digest else []
            )
            events += [("place", (mine, rank))] * ((mine, rank) != told)
            shown, digest, told = drawing, drawing.digest, (mine, rank)
            yield events or [("beat", None)]

    return await live(call, batches())


@route("GET /contests/{id}/reveal")
async def reveal(call: Call) -> web.Response:
    way = await call.services.ceremony.reveal(call.account, call.part())
    drawing, steps = await asyncio.to_thread(_drawn, way)
    return page(
        call,
        "reveal",
        contest=call.contest(),
        drawing=drawing,
        mine=None,
        steps={"standings": way.standings, "steps": steps},
        pending=way.pending,
        digest=hashlib.sha256(msgspec.json.encode(steps)).hexdigest()[:16],
    )


def _drawn(way: Reveal) -> tuple[Drawing, list[dict[str, object]]]:
    """The frozen board, and the steps as the script takes them."""
    return Drawing(way.frozen, None), [
        {
            "team": step.row.team_id,
            "cells": None if step.place is None else str(_cells(way.frozen, step.row)),
            "place": step.place,
            "standing": step.standing,
            "awards": step.awards,
        }
        for step in way.steps
    ]


def standalone(board: Leaderboard) -> bytes:
    """A board as one HTML file that needs nothing else."""
    style = Markup((STATIC["base.css"] + STATIC["results.css"]).decode())
    return fragment("final", board=board, drawing=Drawing(board, None), mine=None, style=style).encode()
