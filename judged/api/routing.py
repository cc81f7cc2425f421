"""A route, and what its handler is given."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web

from judged.daemon.core import Daemon
from judged.daemon.refusal import too_large
from judged.errors import InputError
from judged.store.accounts import Account, Role

T = TypeVar("T")
MAX_BODY_BYTES = 16 << 20
DAEMON = web.AppKey("daemon", Daemon)


class Call(NamedTuple):
    request: web.Request
    daemon: Daemon
    account: Account

    def part(self, name: str) -> str:
        return self.request.match_info[name]

    def number(self, name: str = "id") -> int:
        return whole_number(self.part(name), name)

    def query(self, shape: type[T]) -> T:
        """A parameter that is empty counts as not given."""
        given = {name: value for name, value in self.request.query.items() if value}
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"bad query: {error}") from None

    async def body(self, shape: type[T]) -> T:
        if (self.request.content_length or 0) > MAX_BODY_BYTES:
            raise too_large(f"the request is over the limit of {MAX_BODY_BYTES >> 20} MiB")
        try:
            return msgspec.json.decode(await self.request.read(), type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"bad request body: {error}") from None


class Route(NamedTuple):
    method: str
    path: str
    role: Role  # the least that may call it
    handler: Callable[[Call], Awaitable[object]]  # gives a response, or a value to send as JSON


def whole_number(text: str, name: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise InputError(f"the {name} must be a whole number, not {text[:40]!r}")
    return int(text)


def json_response(document: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), status=status, content_type="application/json")
