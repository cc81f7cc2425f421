"""Events for an open page. They go by WebSocket, since a browser allows a site only six other connections."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from aiohttp import web

from judged.api.routing import Call
from judged.api.streams import KEEP_ALIVE_SECONDS, Batches, stream
from judged.daemon.contests.projection import Signal
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal
from judged.web import session

_GAP_SECONDS = 0.3  # changes that come within it, such as a submission and its verdict, are told as one
_AT_A_TIME = 8


class Audience:
    """The pages that follow one signal. They are woken a few at a time, with other work let in between."""

    def __init__(self, daemon: Daemon, signal: Signal) -> None:
        self._daemon = daemon
        self._signal = signal
        self._waiting: list[asyncio.Future[None]] = []

    async def steps(self) -> AsyncIterator[None]:
        """One at once, one after each change, and one now and then, so that a vanished page is noticed."""
        while not self._daemon.closing.is_set():
            seen = self._signal.count
            yield
            if self._signal.count != seen:
                await asyncio.sleep(_GAP_SECONDS)
                continue
            if not self._waiting:
                self._daemon.spawn(self._wake(seen))
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]

    async def _wake(self, seen: int) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                await self._signal.wait(seen)
        await asyncio.sleep(_GAP_SECONDS)
        waiting, self._waiting = self._waiting, []
        for number, page in enumerate(waiting, 1):
            if not page.cancelled():
                page.set_result(None)
            if number % _AT_A_TIME == 0:
                await asyncio.sleep(0)


async def live(call: Call, batches: Batches) -> web.StreamResponse:
    """It ends when the viewer's login does, or their right to what they follow."""

    async def checked() -> Batches:
        with suppress(Refusal):
            async with aclosing(batches):
                async for batch in batches:
                    if not session.still_valid(call):
                        return
                    yield batch

    return await stream(call, checked())
