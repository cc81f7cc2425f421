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

_GAP_SECONDS = 0.2


async def following(daemon: Daemon, signal: Signal) -> AsyncIterator[None]:
    """A step at once, after each change, and now and then, so that a vanished page is noticed."""
    while not daemon.closing.is_set():
        seen = signal.count
        yield
        await asyncio.sleep(_GAP_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                await signal.wait(seen)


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
