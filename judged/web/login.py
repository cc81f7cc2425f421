"""Logging in and out."""

import re

from aiohttp import web

from judged.http import proxies
from judged.http.calls import Call, Routes
from judged.http.forms import FORM
from judged.schema.accounts import ANONYMOUS, Credentials
from judged.services.refusals import Refusal
from judged.web import session
from judged.web.html import page, path, redirect

route = Routes()
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]+")  # two slashes would lead to another site


def _form(call: Call, next: str, status: int = 200, name: str = "", error: str = "") -> web.Response:
    public = call.services.contests.listing(ANONYMOUS)
    return page(call, "login", status, next=next, name=name, error=error, public=public)


@route("GET /login", public=True)
async def show(call: Call) -> web.Response:
    return _form(call, call.request.query.get("next", ""))


@route("POST /login", public=True)
async def log_in(call: Call) -> web.Response:
    request, accounts, form = call.request, call.services.accounts, call.request[FORM]
    given, next = Credentials(form.text("name"), form.text("password")), form.text("next")
    try:
        started = await accounts.log_in(given, proxies.client(request), session.COOKIE_DAYS)
    except Refusal as refusal:
        return _form(call, next, refusal.status, given.name, str(refusal))
    if not _OWN_PATH.fullmatch(next):
        contests = call.services.contests.listing(accounts.of_token(started.token) or ANONYMOUS)
        own = [contest for contest in contests if contest.my_team and contest.state != "ended"]
        next = path("contests", own[0].id) if len(own) == 1 else "/"
    response = redirect(next)
    session.remember(request, response, started.token)
    return response


@route("POST /logout")
async def log_out(call: Call) -> web.Response:
    await call.services.accounts.log_out(call.account, session.token(call.request))
    response = redirect("/login")
    session.remember(call.request, response, "")
    return response
