"""Tokens and passwords."""

from aiohttp import web
from msgspec import Struct

from judged.api import proxies
from judged.api.caller import bearer_token
from judged.api.routing import Call, Route, json_response
from judged.daemon.accounts import logins

TOKEN_DAYS = 90


class _Chosen(Struct, forbid_unknown_fields=True):
    password: str | None = None


async def _log_in(call: Call) -> web.Response:
    given = await call.body(logins.Credentials)
    session = await logins.log_in(call.daemon, given, proxies.client(call.request), TOKEN_DAYS)
    return json_response(session, 201)


async def _log_out(call: Call) -> object:
    await logins.log_out(call.daemon, bearer_token(call.request))
    return {"logged_out": call.account.name}


async def _reset(call: Call) -> logins.Credentials:
    chosen = await call.body(_Chosen)
    return await logins.reset(call.daemon, call.account, call.part("name"), chosen.password)


ROUTES = (
    Route("POST", "/v1/tokens", "contestant", _log_in, public=True),
    Route("DELETE", "/v1/tokens/current", "contestant", _log_out),
    Route("POST", "/v1/users/{name}/password", "admin", _reset),
)
