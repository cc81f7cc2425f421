"""Rejudges."""

from functools import partial

from aiohttp import web

from judged.api.routing import Call, Route, json_response
from judged.daemon.submissions import rejudging
from judged.store import rejudges
from judged.store.rejudges import Rejudge, Selection


async def _start(call: Call) -> web.Response:
    return json_response(await rejudging.start(call.daemon, call.account, await call.body(Selection)), 202)


async def _list(call: Call) -> object:
    return {"rejudges": await call.daemon.db.read(lambda db: rejudges.latest(db, 50))}


async def _show(call: Call) -> Rejudge:
    return await rejudging.progress(call.daemon, call.number())


async def _compare(call: Call) -> rejudging.Comparison:
    return await rejudging.compare(call.daemon, call.number())


async def _settle(action: rejudging.Action, call: Call) -> Rejudge:
    return await rejudging.settle(call.daemon, call.account, call.number(), action)


ROUTES = (
    Route("POST", "/v1/rejudges", "admin", _start),
    Route("GET", "/v1/rejudges", "admin", _list),
    Route("GET", "/v1/rejudges/{id}", "admin", _show),
    Route("GET", "/v1/rejudges/{id}/changes", "admin", _compare),
    Route("POST", "/v1/rejudges/{id}/apply", "admin", partial(_settle, "apply")),
    Route("POST", "/v1/rejudges/{id}/cancel", "admin", partial(_settle, "cancel")),
    Route("POST", "/v1/rejudges/{id}/rollback", "admin", partial(_settle, "rollback")),
)
