"""Answers that take their time: events, as server-sent events or over a WebSocket, and large downloads."""

import asyncio
import io
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from typing import IO, Any

import msgspec
from aiohttp import web

from judged.errors import InputError
from judged.http import proxies
from judged.http.calls import Call
from judged.schema.accounts import ANONYMOUS, Account
from judged.services.refusals import Refusal

Batches = AsyncGenerator[Sequence[tuple[str, object]]]
KEEP_ALIVE_SECONDS = 15
STALLED_SECONDS = 60  # a client that takes nothing for this long is dropped


_PART_BYTES = 1 << 18  # each part costs a trip to the event loop


async def send_written(
    call: Call, content_type: str, write: Callable[[IO[bytes]], None]
) -> web.StreamResponse:
    """Runs `write` in a thread, and sends what it writes at the pace at which the client takes it."""
    loop = asyncio.get_running_loop()
    response = web.StreamResponse(headers={"Content-Type": content_type})

    async def send(data: bytes) -> None:
        await response.prepare(call.request)  # not before, so that an early failure is a proper error
        await asyncio.wait_for(response.write(data), STALLED_SECONDS)

    class Body(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, data: Any) -> int:
            asyncio.run_coroutine_threadsafe(send(bytes(data)), loop).result()
            return len(data)

    def run() -> None:
        with Body() as body:  # once that is closed, what a failure left in the buffer goes nowhere
            buffered = io.BufferedWriter(body, _PART_BYTES)
            write(buffered)
            buffered.flush()

    await asyncio.to_thread(run)
    return response


async def stream(
    call: Call, events: Batches, caller: Callable[[], Awaitable[Account | None]]
) -> web.StreamResponse:
    """Sends named events. `events` yields an empty batch now and then, so that a lost client is noticed.

    A stream can last for hours, so it ends when a service refuses it, or when `caller` is no longer the same
    account: after a logout, a new password or a change of role.
    """

    async def checked() -> Batches:
        with suppress(Refusal):
            async with aclosing(events):
                async for batch in events:
                    if call.account is not ANONYMOUS and await caller() != call.account:
                        return
                    yield batch

    batches = checked()
    socket = web.WebSocketResponse(heartbeat=KEEP_ALIVE_SECONDS, max_msg_size=1024, compress=False)
    if not call.request.headers.get("Sec-WebSocket-Key", "").isascii():  # aiohttp would raise ValueError
        raise InputError("the WebSocket key is not base64")
    with call.services.usage.stream(call.account, proxies.client(call.request)):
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
