"""Logging in and out."""

import re

from aiohttp import web

from judged.api import proxies
from judged.api.routing import Call, Route
from judged.daemon.accounts import logins
from judged.daemon.contests import viewing
from judged.daemon.refusal import Refusal
from judged.store.accounts import ANONYMOUS
from judged.web import session
from judged.web.forms import FORM
from judged.web.html import page, path, redirect

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]+")  # two slashes would lead to another site


def _form(call: Call, next: str, status: int = 200, name: str = "", error: str = "") -> web.Response:
    public = viewing.listing(call.daemon, ANONYMOUS)
    return page(call, "login", status, next=next, name=name, error=error, public=public)


async def _show(call: Call) -> web.Response:
    return _form(call, call.request.query.get("next", ""))


async def _log_in(call: Call) -> web.Response:
    request, daemon, form = call.request, call.daemon, call.request[FORM]
    given, next = logins.Credentials(form.text("name"), form.text("password")), form.text("next")
    try:
        started = await logins.log_in(daemon, given, proxies.client(request), session.COOKIE_DAYS)
    except Refusal as refusal:
        return _form(call, next, refusal.status, given.name, str(refusal))
    if not _OWN_PATH.fullmatch(next):
        contests = viewing.listing(daemon, logins.account_of(daemon, started.token) or ANONYMOUS)
        own = [contest for contest in contests if contest.my_team and contest.state != "ended"]
        next = path("contests", own[0].id) if len(own) == 1 else "/"
    response = redirect(next)
    session.remember(request, response, started.token)
    return response


async def _log_out(call: Call) -> web.Response:
    await logins.log_out(call.daemon, session.token(call.request))
    response = redirect("/login")
    session.remember(call.request, response, "")
    return response


ROUTES = (
    Route("GET", "/login", "contestant", _show, public=True),
    Route("POST", "/login", "contestant", _log_in, public=True),
    Route("POST", "/logout", "contestant", _log_out),
)
