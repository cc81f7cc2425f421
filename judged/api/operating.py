"""Status and backups."""

import asyncio
import io
from collections.abc import Callable
from typing import IO, Any

from aiohttp import web

from judged.api.routing import Call, Route
from judged.api.streams import STALLED_SECONDS
from judged.daemon.backup import write_backup
from judged.daemon.status import Status, status
from judged.log import log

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


async def _status(call: Call) -> Status:
    return await status(call.daemon)


async def _backup(call: Call) -> web.StreamResponse:
    async with call.daemon.catalog.keeping_files():
        response = await send_written(
            call, "application/x-tar", lambda out: write_backup(call.daemon.data, out)
        )
    log("backup", user=call.account.name)
    return response


ROUTES = (
    Route("GET", "/v1/status", "admin", _status),
    Route("GET", "/v1/backup", "admin", _backup),
)
