"""Who is calling."""

import socket
import struct

from aiohttp import web

from judged.daemon import users
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal
from judged.store.accounts import Account

_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


async def identify(daemon: Daemon, request: web.Request) -> Account:
    account = await _authenticate(daemon, request)
    name = request.headers.get("X-Judge-User")
    if name is None:
        return account
    return await users.acting_as(daemon, account, name, writing=request.method != "GET")


async def _authenticate(daemon: Daemon, request: web.Request) -> Account:
    """On the Unix socket, the kernel says who is at the other end."""
    peer = request.get_extra_info("socket")
    if peer is None or peer.family != socket.AF_UNIX:
        raise Refusal(401, "unauthenticated", "the judge cannot tell who you are")
    _, uid, _ = _CREDENTIALS.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    return await users.of_uid(daemon, uid)
