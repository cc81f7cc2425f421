"""Keeps every open page current, or lets it know that it is not.

Each page holds one WebSocket, since a browser allows a site only six other connections. It is told `changed`
when it should fetch itself again, and gets a `beat` every few seconds, so that it notices silence.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import NamedTuple

from aiohttp import web

from judged.contest.model import Clarification, Contest
from judged.http.calls import Call, Routes
from judged.http.streams import Batches, stream
from judged.services import permissions
from judged.services.events import Events, Signal
from judged.tasks import Tasks
from judged.web import session
from judged.web.html import path

BEAT_SECONDS = 4
_GAP_SECONDS = 0.3  # changes that come within it, such as a submission and its verdict, are told as one
_AT_A_TIME = 8
_NOTICES = 50
_NOTICE_LENGTH = 200
route = Routes()


class _Waiting(NamedTuple):
    signals: Sequence[Signal]
    seen: int
    until: float


class Audience:
    """The open pages. They are woken a few at a time, with other work let in between."""

    def __init__(self, events: Events) -> None:
        self.tasks = Tasks()
        self._events = events
        self._waiting: dict[asyncio.Future[None], _Waiting] = {}
        self._waking = False

    async def steps(self, signals: Callable[[], Sequence[Signal]]) -> AsyncIterator[bool]:
        """Yields True at once and after any of the signals has fired, and False for each beat in between."""
        changed = True
        while not self._events.closed.is_set():
            held = signals()
            seen = _count(held)
            yield changed
            woken = asyncio.get_running_loop().create_future()
            self._waiting[woken] = _Waiting(held, seen, time.monotonic() + BEAT_SECONDS)
            if not self._waking:
                self._waking = True
                self.tasks.spawn(self._wake())
            await woken
            changed = _count(held) != seen

    async def _wake(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GAP_SECONDS)
            now, closed = time.monotonic(), self._events.closed.is_set()
            due = [
                page
                for page, (signals, seen, until) in self._waiting.items()
                if closed or now > until or _count(signals) != seen
            ]
            for number, page in enumerate(due, 1):
                del self._waiting[page]
                if not page.cancelled():
                    page.set_result(None)
                if number % _AT_A_TIME == 0:
                    await asyncio.sleep(0)
        self._waking = False


AUDIENCE = web.AppKey("audience", Audience)


def _count(signals: Sequence[Signal]) -> int:
    return sum([signal.count for signal in signals])


async def live(call: Call, batches: Batches) -> web.StreamResponse:
    return await stream(call, batches, partial(session.identify, call.request))


@route("GET /live")
@route("GET /contests/{id}/live", public=True)
async def follow(call: Call) -> web.StreamResponse:
    id = call.request.match_info.get("id")
    signals = partial(call.services.changes.signals, call.account, id)
    signals()  # which refuses a contest that the viewer does not know of
    jury = permissions.is_on_a_jury(call.account)

    async def batches() -> Batches:
        told = None
        async for changed in call.request.app[AUDIENCE].steps(signals):
            batch: list[tuple[str, object]] = [("changed" if changed else "beat", call.services.clock())]
            if (changed or jury) and (notices := _notices(call, id)) != told:
                batch.insert(0, ("notices", notices))
                told = notices
            yield batch

    return await live(call, batches())


def _notices(call: Call, id: str | None) -> dict[str, object]:
    """What waits for the viewer: for a jury the open questions, and for a team what the jury has said."""
    services, viewer = call.services, call.account
    contest = services.contests.show(viewer, id) if id else None
    waiting = services.clarifications.unanswered(viewer) if permissions.is_on_a_jury(viewer) else []
    waiting = [(where, asked) for where, asked in waiting if contest is None or where.id == contest.id]
    open_questions = len(waiting)
    if contest and not permissions.is_jury(viewer, contest.id) and services.contests.admits(viewer, contest):
        said = services.clarifications.listing(viewer, contest.id)
        waiting += [(contest, one) for one in said if one.kind != "question"]
    return {"open": open_questions, "notices": [_notice(*one) for one in waiting[-_NOTICES:]]}


def _notice(contest: Contest, said: Clarification) -> dict[str, object]:
    problem = contest.problem(said.problem_id) if said.problem_id else None
    return {
        "id": said.id,
        "address": f"{path('contests', contest.id, 'clarifications')}#message-{said.id}",
        "title": f"New {said.kind}"
        + (f" on {problem.label} · {problem.name or problem.id}" if problem else ""),
        "text": said.text[:_NOTICE_LENGTH] + "…" * (len(said.text) > _NOTICE_LENGTH),
    }
