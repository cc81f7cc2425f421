"""The route tables as an aiohttp application."""

import errno
import logging
from collections.abc import Iterable
from functools import partial

import apsw
from aiohttp import web
from aiohttp.typedefs import Handler

from judged.api import contests, logins, metrics, operating, problems, rejudges, submissions, users
from judged.api.caller import admitted, identify
from judged.api.routing import DAEMON, MAX_BODY_BYTES, Call, Route, json_response
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, not_found, too_large
from judged.errors import InputError, JudgeError

ROUTES = (
    *submissions.ROUTES,
    *problems.ROUTES,
    *rejudges.ROUTES,
    *contests.ROUTES,
    *users.ROUTES,
    *logins.ROUTES,
    *operating.ROUTES,
    *metrics.ROUTES,
)


def make_app(daemon: Daemon) -> web.Application:
    app = web.Application(middlewares=[_errors], client_max_size=MAX_BODY_BYTES)
    app[DAEMON] = daemon
    add_routes(app, ROUTES)
    return app


def add_routes(app: web.Application, routes: Iterable[Route]) -> None:
    for route in routes:
        app.router.add_route(route.method, route.path, partial(_serve, route))


async def _serve(route: Route, request: web.Request) -> web.StreamResponse:
    daemon = request.app[DAEMON]
    account = admitted(route, await identify(daemon, request))
    answer = await route.handler(Call(request, daemon, account))
    return answer if isinstance(answer, web.StreamResponse) else json_response(answer)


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
    response = json_response({"error": refusal.code, "message": message}, refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if refusal.retry_after is not None:
        response.headers["Retry-After"] = str(refusal.retry_after)
    return response
