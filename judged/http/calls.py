"""A route, the call that its handler is given, and what the caller is told of an error."""

import asyncio
import errno
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import NamedTuple, TypeVar

import apsw
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from judged.errors import InputError, JudgeError
from judged.http import proxies
from judged.schema.accounts import ANONYMOUS, Account
from judged.schema.contests import ContestView
from judged.schema.problems import UploadQuery
from judged.schema.status import ErrorReply
from judged.services.bundle import Services
from judged.services.catalog import Upload
from judged.services.refusals import Refusal, converted, not_found, too_large
from judged.services.submissions import whole_number

T = TypeVar("T")

MAX_BODY_BYTES = 16 << 20
MAX_ANONYMOUS_BYTES = 4 << 10
BODY_SECONDS = 120
SERVICES = web.AppKey("services", Services)
# Packages' files and sources are other people's text: a browser may save them, but not run them.
DOWNLOAD = {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": "attachment",
    "X-Content-Type-Options": "nosniff",
}


class Call(NamedTuple):
    """One request, with who sent it."""

    request: web.Request
    services: Services
    account: Account

    def part(self, name: str = "id") -> str:
        return self.request.match_info[name]

    def number(self, name: str = "id") -> int:
        return whole_number(self.part(name), name)

    def query(self, shape: type[T]) -> T:
        """The query's parameters. One that is empty counts as not given."""
        return converted({name: value for name, value in self.request.query.items() if value}, shape, "query")

    def contest(self) -> ContestView:
        """The contest in the path, as the caller may see it."""
        return self.services.contests.show(self.account, self.part())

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

    def upload(self) -> Upload:
        """The body, as a package's zip file."""
        chunks = self.request.content.iter_chunked(1 << 20)
        return Upload(chunks, self.request.content_length, self.query(UploadQuery).time_limit_ms)


Handling = Callable[[Call], Awaitable[object]]  # gives a response, or a struct to send as JSON


class Route(NamedTuple):
    method: str
    path: str
    handler: Handling
    public: bool  # may someone call it who has not logged in?
    status: int  # of an answer that the handler gives as a struct

    def caller(self, account: Account | None) -> Account:
        """Refuses somebody who has not logged in, unless the route is public. Services check the rest."""
        if account is None and not self.public:
            raise Refusal(
                401, "unauthenticated", "you are not logged in, or no longer; use `judge login URL`"
            )
        return account or ANONYMOUS


class Routes(list[Route]):
    """A module's routes. As a decorator, `@route("GET /path")` adds one."""

    def __call__(
        self, line: str, *, public: bool = False, status: int = 200
    ) -> Callable[[Handling], Handling]:
        def add(handler: Handling) -> Handling:
            method, path = line.split()
            self.append(Route(method, path, handler, public, status))
            return handler

        return add


def new_app(services: Services, trusted_proxies: tuple[str, ...] = ()) -> web.Application:
    """An application with no routes yet."""
    app = web.Application(middlewares=[_errors], client_max_size=MAX_BODY_BYTES)
    app[SERVICES], app[proxies.TRUSTED] = services, trusted_proxies
    return app


def json_response(document: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), status=status, content_type="application/json")


def as_refusal(error: Exception) -> Refusal:
    """What the caller is told of any exception."""
    match error:
        case Refusal():
            return error
        case InputError():
            return Refusal(400, "bad_request", str(error))
        case UnicodeEncodeError():  # bytes of a path or a header that are no text
            return Refusal(400, "bad_request", "the request is not valid UTF-8")
        case JudgeError():
            return Refusal(503, "unavailable", str(error), 5)
        case apsw.ConstraintError() if "FOREIGN KEY" in str(error):
            return Refusal(
                503, "unavailable", "what the request refers to has just changed; send it again", 1
            )
        case web.HTTPRequestEntityTooLarge():
            return too_large(f"the request is over the limit of {MAX_BODY_BYTES >> 20} MiB")
        case web.HTTPMethodNotAllowed():
            allowed = " or ".join(sorted(error.allowed_methods))
            return Refusal(405, "method_not_allowed", f"this path takes {allowed}, not {error.method}")
        case web.HTTPNotFound():
            return not_found("such endpoint")
        case web.HTTPError():
            return Refusal(error.status, error.reason.lower().replace(" ", "_"), error.text or error.reason)
        case web.RequestPayloadError():
            return Refusal(400, "bad_request", "the body is not encoded as the headers say")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT) | apsw.FullError():
            return Refusal(503, "disk_full", "the judge's disk is full; tell an admin", 60)
    logging.getLogger("judged").error("request_failed", exc_info=error)
    return Refusal(500, "internal_error", "the judge failed on this request; its log says why")


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPRedirection:
        raise
    except ConnectionError:  # the caller has gone, so nobody reads this
        return web.Response(status=400)
    except Exception as error:
        refusal = as_refusal(error)
        if request.writer.output_size and request.transport:  # too late: only a cut can say that it failed
            request.transport.abort()
    message = str(refusal).encode(errors="replace").decode()
    response = json_response(ErrorReply(refusal.code, message), refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    response.headers.update(refusal.headers)
    return response
