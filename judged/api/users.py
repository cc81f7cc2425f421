"""Accounts."""

from aiohttp import web

from judged.api.routing import Call, Route, json_response
from judged.daemon.accounts import users
from judged.store import accounts
from judged.store.accounts import Account


async def _me(call: Call) -> Account:
    return call.account


async def _list(call: Call) -> object:
    daemon = call.daemon
    return {
        "users": await daemon.db.read(
            lambda db: [users.with_unix_rights(daemon, a) for a in accounts.every(db)]
        )
    }


async def _add(call: Call) -> web.Response:
    return json_response(await users.add(call.daemon, call.account, await call.body(users.Edit)), 201)


async def _edit(call: Call) -> Account:
    return await users.edit(call.daemon, call.account, call.part("name"), await call.body(users.Edit))


async def _delete(call: Call) -> object:
    count = await users.delete(call.daemon, call.account, call.part("name"))
    return {"deleted": call.part("name"), "submissions": count}


ROUTES = (
    Route("GET", "/v1/me", "contestant", _me),
    Route("GET", "/v1/users", "admin", _list),
    Route("POST", "/v1/users", "admin", _add),
    Route("PATCH", "/v1/users/{name}", "admin", _edit),
    Route("DELETE", "/v1/users/{name}", "admin", _delete),
)
