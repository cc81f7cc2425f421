"""Events for an open page. They go by WebSocket, since a browser allows a site only six other connections."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from aiohttp import web

from judged.http.calls import Call
from judged.http.streams import KEEP_ALIVE_SECONDS, Batches, stream
from judged.services.events import Events, Signal
from judged.tasks import Tasks
from judged.web import session

_GAP_SECONDS = 0.3  # changes that come within it, such as a submission and its verdict, are told as one
_AT_A_TIME = 8


class Audiences:
    """The pages that follow each signal. They are woken a few at a time, with other work let in between."""

    def __init__(self, events: Events) -> None:
        self.tasks = Tasks()
        self._events = events
        self._waiting: dict[Signal, list[asyncio.Future[None]]] = {}

    async def steps(self, signal: Signal) -> AsyncIterator[None]:
        """Yields at once, after each change, and now and then, so that a vanished page is noticed."""
        while not self._events.closed.is_set():
            seen = signal.count
            yield
            if signal.count != seen:
                await asyncio.sleep(_GAP_SECONDS)
                continue
            if signal not in self._waiting:
                self.tasks.spawn(self._wake(signal, seen))
            woken = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(signal, []).append(woken)
            await woken

    async def _wake(self, signal: Signal, seen: int) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                await signal.wait(seen)
        await asyncio.sleep(_GAP_SECONDS)
        for number, page in enumerate(self._waiting.pop(signal), 1):
            if not page.cancelled():
                page.set_result(None)
            if number % _AT_A_TIME == 0:
                await asyncio.sleep(0)


AUDIENCES = web.AppKey("audiences", Audiences)


async def live(call: Call, batches: Batches) -> web.StreamResponse:
    return await stream(call, batches, partial(session.identify, call.request))
