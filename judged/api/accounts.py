"""Who is calling, and the endpoints for accounts, passwords and tokens."""

import socket
import struct

from aiohttp import web

from judged.http import proxies
from judged.http.calls import SERVICES, Call, Routes
from judged.schema.accounts import (
    Account,
    AccountEdit,
    AccountList,
    Credentials,
    DeletedAccount,
    LoggedOut,
    PasswordChange,
    PasswordChoice,
    Readmitted,
    SavedSlips,
    Session,
    Slip,
)
from judged.services.exams import Visit

TOKEN_DAYS = 90
_PEER = struct.Struct("iII")  # pid, uid, gid
route = Routes()


async def identify(request: web.Request) -> Account | None:
    """The caller: on the Unix socket whom the kernel names, and over TCP whom a token names.

    A cookie counts for nothing here, so no other site can make a browser call the API.
    """
    services, peer = request.app[SERVICES], request.get_extra_info("socket")
    if peer is None or peer.family != socket.AF_UNIX:
        visit = Visit(proxies.address(request), _bearer_token(request))
        if (account := services.accounts.of_token(visit.token)) is None:
            return None
    else:
        _, uid, _ = _PEER.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
        account, visit = await services.accounts.of_uid(uid), Visit("127.0.0.1")
    if (name := request.headers.get("X-Judge-User")) is None:
        return await services.exams.admit(account, visit)
    other = await services.accounts.acting_as(account, name, writing=request.method != "GET")
    return await services.exams.admit(other, None)


def _bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


@route("POST /v1/tokens", public=True, status=201)
async def log_in(call: Call) -> Session:
    given = await call.body(Credentials)
    return await call.services.accounts.log_in(given, proxies.client(call.request), TOKEN_DAYS)


@route("DELETE /v1/tokens/current")
async def log_out(call: Call) -> LoggedOut:
    await call.services.accounts.log_out(call.account, _bearer_token(call.request))
    return LoggedOut(call.account.name)


@route("GET /v1/me")
async def me(call: Call) -> Account:
    return call.account


@route("POST /v1/me/password")
async def change_password(call: Call) -> Account:
    wanted, request = await call.body(PasswordChange), call.request
    await call.services.accounts.change_password(
        call.account, wanted, proxies.client(request), _bearer_token(request)
    )
    return call.account


@route("DELETE /v1/contests/{id}/devices/{name}")
async def readmit(call: Call) -> Readmitted:
    return await call.services.exams.readmit(call.account, call.part(), call.part("name"))


@route("GET /v1/users")
async def listing(call: Call) -> AccountList:
    return AccountList(await call.services.accounts.every(call.account))


@route("POST /v1/users", status=201)
async def add(call: Call) -> Account:
    return await call.services.accounts.add(call.account, await call.body(AccountEdit))


@route("PATCH /v1/users/{name}")
async def edit(call: Call) -> Account:
    return await call.services.accounts.edit(call.account, call.part("name"), await call.body(AccountEdit))


@route("DELETE /v1/users/{name}")
async def delete(call: Call) -> DeletedAccount:
    return await call.services.accounts.delete(call.account, call.part("name"))


@route("POST /v1/users/{name}/password")
async def set_password(call: Call) -> Slip:
    chosen = await call.body(PasswordChoice)
    return await call.services.accounts.set_password(call.account, call.part("name"), chosen.password)


@route("POST /v1/passwords/saved")
async def confirm_saved(call: Call) -> SavedSlips:
    return await call.services.accounts.confirm_saved(call.account, await call.body(SavedSlips))
