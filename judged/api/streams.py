"""Named JSON events to a client, as server-sent events or, on an upgrade, over a WebSocket."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

import msgspec
from aiohttp import web

from judged.api import proxies
from judged.api.routing import Call
from judged.errors import InputError

Batches = AsyncGenerator[Sequence[tuple[str, object]]]
KEEP_ALIVE_SECONDS = 15
STALLED_SECONDS = 60  # a client that takes nothing for this long is dropped


async def stream(call: Call, batches: Batches) -> web.StreamResponse:
    """`batches` yields an empty one now and then, which is when a client that has gone is noticed."""
    socket = web.WebSocketResponse(heartbeat=KEEP_ALIVE_SECONDS, max_msg_size=1024, compress=False)
    if not call.request.headers.get("Sec-WebSocket-Key", "").isascii():  # aiohttp would raise ValueError
        raise InputError("the WebSocket key is not base64")
    with call.daemon.limits.stream(call.account, proxies.client(call.request)):
        try:
            async with aclosing(batches):
                if socket.can_prepare(call.request):
                    return await _over_websocket(call.request, socket, batches)
                return await _as_server_sent(call.request, batches)
        except TimeoutError:
            if transport := call.request.transport:
                transport.abort()
            raise ConnectionResetError from None


async def _as_server_sent(request: web.Request, batches: Batches) -> web.StreamResponse:
    headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    written = time.monotonic()
    async for events in batches:
        if request.transport is None:
            break
        if events or time.monotonic() - written > KEEP_ALIVE_SECONDS:
            lines = (
                b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
                for name, data in events
            )
            async with asyncio.timeout(STALLED_SECONDS):
                await response.write(b"".join(lines) or b":\n\n")
            written = time.monotonic()
    return response


async def _over_websocket(
    request: web.Request, socket: web.WebSocketResponse, batches: Batches
) -> web.StreamResponse:
    async def listen() -> None:  # pings and the closing handshake are dealt with only while someone reads
        async for _ in socket:
            pass

    async def talk() -> None:
        async for events in batches:
            async with asyncio.timeout(STALLED_SECONDS):
                for name, data in events:
                    await socket.send_str(msgspec.json.encode({"event": name, "data": data}).decode())

    await socket.prepare(request)
    # A client that leaves is let go at once, or reloading a page would use up its streams.
    tasks = asyncio.create_task(listen()), asyncio.create_task(talk())
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
    await socket.close()
    return socket
