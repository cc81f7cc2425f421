"""Serves the pages' routes, and does what every page's request needs."""

import re
from collections.abc import AsyncIterator
from functools import partial
from weakref import WeakKeyDictionary

from aiohttp import web

from judged.http.calls import SERVICES, Call, Route, Routes, as_refusal
from judged.http.forms import FORM, read_form
from judged.schema.accounts import ANONYMOUS
from judged.services.refusals import Refusal, not_found
from judged.web import (
    contests,
    courses,
    jury,
    languages,
    live,
    login,
    onsite,
    problems,
    rulings,
    scoreboard,
    session,
    similarity,
    submissions,
)
from judged.web.html import STATIC, page, path, redirect
from judged.web.live import AUDIENCE, Audience
from judged.web.renderer import RENDERER, Renderer

route = Routes()
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # the next team at a lab machine has a back button too
}
_ADVICE_FOR_A_SHELL = re.compile(r"[;.] [^;.]*(?: --[a-z]|`judge )[^;]*")
_STATIC_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@route("GET /static/{name}", public=True)
async def static(call: Call) -> web.Response:
    if (name := call.part("name")) not in STATIC:
        raise not_found("such file")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}  # links to it carry a version
    kind = _STATIC_TYPES[name.rpartition(".")[2]]
    return web.Response(body=STATIC[name], content_type=kind, charset="utf-8", headers=headers)


@route("GET /{unknown:(?!v1/|api/).+}", public=True)
async def unknown(_: Call) -> web.Response:
    raise not_found("such page")


ROUTES = (
    *login.route,
    *problems.route,
    *languages.route,
    *contests.route,
    *courses.route,
    *scoreboard.route,
    *submissions.route,
    *jury.route,
    *rulings.route,
    *onsite.route,
    *live.route,
    *similarity.route,
    *route,  # last, since it has the route for unknown pages
)


def add_pages(app: web.Application, campus: login.Campus | None = None) -> web.Application:
    app[login.CAMPUS] = campus or login.Campus()
    app.cleanup_ctx.append(_sharing)
    app.on_response_prepare.append(_protect)
    for one in ROUTES:
        app.router.add_route(one.method, one.path, partial(_serve, one))
    return app


async def _sharing(app: web.Application) -> AsyncIterator[None]:
    """Keeps what is worked out once and then served to everyone who may see it."""
    events = app[SERVICES].events
    app[RENDERER], app[AUDIENCE], app[scoreboard.SHEETS] = (
        Renderer(events),
        Audience(events),
        WeakKeyDictionary(),
    )
    yield
    await app[RENDERER].close()
    await app[AUDIENCE].tasks.close()


async def _protect(_: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "judge"
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


async def _serve(route: Route, request: web.Request) -> web.StreamResponse:
    account = await session.identify(request)
    call = Call(request, request.app[SERVICES], account or ANONYMOUS)
    try:
        session.check_origin(request)
        route.caller(account)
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
    hidden = call.account is ANONYMOUS and refusal.status == 404 and route in scoreboard.route
    if request.method == "GET" and (refusal.status == 401 or hidden):
        return redirect(path("login", next=request.raw_path.encode(errors="replace")))
    message = (
        "you are no longer logged in; log in and try again" if refusal.status == 401 else _for_a_page(refusal)
    )
    response = page(call, "error", refusal.status, code=refusal.status, message=message)
    response.headers.update(refusal.headers)
    return response


def _for_a_page(refusal: Refusal) -> str:
    """Its message, without the advice about commands and their options."""
    return _ADVICE_FOR_A_SHELL.sub(
        "", str(refusal).replace("Choose one with --language", "Choose the language")
    )
