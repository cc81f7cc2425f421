"""A route, and what its handler is given."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import NamedTuple, TypeVar

import msgspec
from aiohttp import web

from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, too_large
from judged.errors import InputError
from judged.store.accounts import ANONYMOUS, Account, Role

T = TypeVar("T")
MAX_BODY_BYTES = 16 << 20
MAX_ANONYMOUS_BYTES = 4 << 10
BODY_SECONDS = 120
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

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """Bounds the size of the body, and the time that it may take to arrive."""
        size = self.request.content_length
        if self.account is ANONYMOUS and (size is None or size > MAX_ANONYMOUS_BYTES):
            raise too_large(f"before a login, a body states its length, of up to {MAX_ANONYMOUS_BYTES} bytes")
        if (size or 0) > MAX_BODY_BYTES:
            raise too_large(f"the request is over the limit of {MAX_BODY_BYTES >> 20} MiB")
        try:
            async with nullcontext() if self.request.content.is_eof() else asyncio.timeout(BODY_SECONDS):
                yield
        except TimeoutError:
            raise Refusal(408, "timeout", f"the request did not arrive within {BODY_SECONDS} s") from None

    async def body(self, shape: type[T]) -> T:
        try:
            async with self.reading():
                return msgspec.json.decode(await self.request.read(), type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"bad request body: {error}") from None


class Route(NamedTuple):
    method: str
    path: str
    role: Role  # the least that may call it
    handler: Callable[[Call], Awaitable[object]]  # gives a response, or a value to send as JSON
    public: bool = False  # may someone call it who has not logged in?


def whole_number(text: str, name: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise InputError(f"the {name} must be a whole number, not {text[:40]!r}")
    return int(text)


def json_response(document: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), status=status, content_type="application/json")
