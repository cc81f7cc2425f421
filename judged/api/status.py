"""The endpoints for operating the daemon: its status, its metrics and backups."""

from aiohttp import web

from judged.http.calls import Call, Routes
from judged.http.streams import send_written
from judged.schema.status import Status

route = Routes()


@route("GET /v1/status")
async def status(call: Call) -> Status:
    return await call.services.monitor.status(call.account)


@route("GET /metrics")
async def metrics(call: Call) -> web.Response:
    text = await call.services.monitor.metrics(call.account)
    return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


@route("GET /v1/backup")
async def backup(call: Call) -> web.StreamResponse:
    async with call.services.backups.taking(call.account) as write:
        return await send_written(call, "application/x-tar", write)
