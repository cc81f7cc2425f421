"""The scoreboard."""

from aiohttp import web

from judged.api.routing import Call, Route
from judged.api.streams import Batches
from judged.contest.model import LeaderboardRow
from judged.daemon.contests import viewing
from judged.daemon.refusal import not_found
from judged.web.boards import ROWS, Sheet
from judged.web.html import fragment, page
from judged.web.live import live
from judged.web.pages import Paged
from judged.web.shared import SHARED


class _Query(Paged):
    jury: bool = False  # never by default, or a projector would show what is frozen
    projector: bool = False
    have: str = ""  # the digest of the drawing that the page shows


async def _sheet(call: Call, query: _Query) -> Sheet:
    """This waits for standings that are being rebuilt, and refuses a viewer who may not see them."""
    daemon, viewer, id = call.daemon, call.account, call.part("id")
    skip = (query.page - 1) * ROWS
    if skip >= len((await viewing.board(daemon, viewer, id, query.jury)).rows) and skip:
        raise not_found(f"page {query.page} of this scoreboard")
    return call.request.app[SHARED].sheet(viewing.standings_signal(daemon, viewer, id, query.jury), skip)


async def _own_row(call: Call, query: _Query) -> LeaderboardRow | None:
    return (await viewing.page(call.daemon, call.account, call.part("id"), query.jury, limit=1)).my_row


async def _show(call: Call) -> web.Response:
    query = call.query(_Query)
    sheet = await _sheet(call, query)
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    drawing = await sheet.latest(call.account, contest, query.jury)
    return page(
        call, "scoreboard", contest=contest, drawing=drawing, query=query, mine=await _own_row(call, query)
    )


async def _live(call: Call) -> web.StreamResponse:
    query = call.query(_Query)
    sheet = await _sheet(call, query)

    async def batches() -> Batches:
        shown, digest, told_times, told_rank = None, query.have, None, None
        async for _ in call.request.app[SHARED].audience(sheet.signal).steps():
            contest = viewing.show(call.daemon, call.account, call.part("id"))
            drawing = await sheet.latest(call.account, contest, query.jury)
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
                events += [("clock", str(fragment("clock", contest=contest))), ("now", call.daemon.clock())]
            shown, digest, told_times, told_rank = drawing, drawing.digest, times, rank
            yield events

    return await live(call, batches())


ROUTES = (
    Route("GET", "/contests/{id}/scoreboard", "contestant", _show, public=True),
    Route("GET", "/contests/{id}/scoreboard/live", "contestant", _live, public=True),
)
