"""Who is calling: on the Unix socket whom the kernel names, and over TCP whom a token names."""

import socket
import struct

from aiohttp import web

from judged.api.routing import Route
from judged.daemon.accounts import logins, users
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, forbidden
from judged.store.accounts import ANONYMOUS, Account

_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


async def identify(daemon: Daemon, request: web.Request) -> Account | None:
    account = await _authenticate(daemon, request)
    name = request.headers.get("X-Judge-User")
    if name is None or account is None:
        return account
    return await users.acting_as(daemon, account, name, writing=request.method != "GET")


def admitted(route: Route, account: Account | None) -> Account:
    if account is None:
        if not route.public:
            raise Refusal(
                401, "unauthenticated", "you are not logged in, or no longer; use `judge login URL`"
            )
        return ANONYMOUS
    if not account.has(route.role):
        raise forbidden(f"this is for {'admins' if route.role == 'admin' else 'the jury'} only")
    return account


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _authenticate(daemon: Daemon, request: web.Request) -> Account | None:
    """A cookie counts for nothing here, so no other site can make a browser call the API."""
    peer = request.get_extra_info("socket")
    if peer is None or peer.family != socket.AF_UNIX:
        return logins.account_of(daemon, bearer_token(request))
    _, uid, _ = _CREDENTIALS.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    return await users.of_uid(daemon, uid)
