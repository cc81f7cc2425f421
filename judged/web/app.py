"""The API and the pages as one aiohttp application, and what every page's request goes through."""

from collections.abc import AsyncIterator
from functools import partial

from aiohttp import web

from judged.api.app import as_refusal, make_app
from judged.api.caller import admitted
from judged.api.routing import DAEMON, Call, Route
from judged.daemon.accounts import logins
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, not_found
from judged.store.accounts import ANONYMOUS
from judged.web import session
from judged.web.forms import FORM, read_form
from judged.web.html import STATIC, page, path, redirect
from judged.web.pages import contests, jury, login, problems, scoreboard, submissions
from judged.web.shared import SHARED, Shared

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # the next team at a lab machine has a back button too
}
_STATIC_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


async def _static(call: Call) -> web.Response:
    if (name := call.part("name")) not in STATIC:
        raise not_found("such file")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}  # links to it carry a version
    kind = _STATIC_TYPES[name.rpartition(".")[2]]
    return web.Response(body=STATIC[name], content_type=kind, charset="utf-8", headers=headers)


async def _unknown(_: Call) -> web.Response:
    raise not_found("such page")


ROUTES = (
    *login.ROUTES,
    *problems.ROUTES,
    *contests.ROUTES,
    *scoreboard.ROUTES,
    *submissions.ROUTES,
    *jury.ROUTES,
    Route("GET", "/static/{name}", "contestant", _static, public=True),
    Route("GET", "/{unknown:(?!v1/).+}", "contestant", _unknown, public=True),
)


def make_site(daemon: Daemon) -> web.Application:
    app = make_app(daemon)
    app.cleanup_ctx.append(_sharing)
    app.on_response_prepare.append(_protect)
    for route in ROUTES:
        app.router.add_route(route.method, route.path, partial(_serve, route))
    return app


async def _sharing(app: web.Application) -> AsyncIterator[None]:
    app[SHARED] = Shared(app[DAEMON])
    yield
    await app[SHARED].close()


async def _protect(_: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "judge"
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


async def _serve(route: Route, request: web.Request) -> web.StreamResponse:
    daemon = request.app[DAEMON]
    account = logins.account_of(daemon, session.token(request))
    call = Call(request, daemon, account or ANONYMOUS)
    try:
        session.check_origin(request)
        admitted(route, account)
        if request.method == "POST":
            request[FORM] = await read_form(call)
            if not route.public:
                session.check_csrf(request, request[FORM].text("csrf"))
        response = await route.handler(call)
    except Exception as error:
        if isinstance(error, ConnectionError) or request.writer.output_size:  # too late for a page
            raise
        return _refused(call, route, as_refusal(error))
    assert isinstance(response, web.StreamResponse)
    return response


def _refused(call: Call, route: Route, refusal: Refusal) -> web.Response:
    request = call.request
    # A contest that is not public looks like none at all, but a login may bring it up.
    hidden = call.account is ANONYMOUS and refusal.status == 404 and route in scoreboard.ROUTES
    if request.method == "GET" and (refusal.status == 401 or hidden):
        return redirect(path("login", next=request.raw_path.encode(errors="replace")))
    message = "you are no longer logged in; log in and try again" if refusal.status == 401 else str(refusal)
    response = page(call, "error", refusal.status, code=refusal.status, message=message)
    if refusal.retry_after is not None:
        response.headers["Retry-After"] = str(refusal.retry_after)
    return response
