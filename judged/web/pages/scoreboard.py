"""The scoreboard."""

from aiohttp import web
from msgspec import Struct

from judged.api.routing import Call, Route
from judged.api.streams import Batches
from judged.daemon.contests import viewing
from judged.web.boards import ROWS, Drawing
from judged.web.html import fragment, page
from judged.web.live import live
from judged.web.shared import SHARED


class _Query(Struct):
    jury: bool = False  # never by default, or a projector would show what is frozen
    projector: bool = False
    cursor: str | None = None
    have: str = ""  # the digest of the drawing that the page shows


async def _show(call: Call) -> web.Response:
    daemon, viewer, id, query = call.daemon, call.account, call.part("id"), call.query(_Query)
    # First, since this waits for standings that are being rebuilt.
    board = await viewing.page(daemon, viewer, id, query.jury, query.cursor, ROWS if query.cursor else 1)
    contest, signal = (
        viewing.show(daemon, viewer, id),
        viewing.standings_signal(daemon, viewer, id, query.jury),
    )
    boards = call.request.app[SHARED].boards
    drawing = (
        Drawing(board) if query.cursor else await boards.top(daemon, viewer, contest, query.jury, signal)
    )
    return page(call, "scoreboard", contest=contest, drawing=drawing, query=query, mine=board.my_row)


async def _live(call: Call) -> web.StreamResponse:
    daemon, viewer, id, query = call.daemon, call.account, call.part("id"), call.query(_Query)
    shared, signal = call.request.app[SHARED], viewing.standings_signal(daemon, viewer, id, query.jury)

    async def batches() -> Batches:
        shown, digest, told = None, query.have, None
        async for _ in shared.audience(signal).steps():
            contest = viewing.show(daemon, viewer, id)
            drawing = await shared.boards.top(daemon, viewer, contest, query.jury, signal)
            events: list[tuple[str, object]] = (
                [("board", drawing.since(shown))] if drawing.digest != digest else []
            )
            times = contest.state, contest.start_ms, contest.end_ms, contest.is_frozen
            if times != told:
                events += [("clock", str(fragment("clock", contest=contest))), ("now", daemon.clock())]
            shown, digest, told = drawing, drawing.digest, times
            yield events

    return await live(call, batches())


ROUTES = (
    Route("GET", "/contests/{id}/scoreboard", "contestant", _show, public=True),
    Route("GET", "/contests/{id}/scoreboard/live", "contestant", _live, public=True),
)
