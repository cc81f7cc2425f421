"""Logging in, with a password or through the campus; logging out; and changing one's password."""

import re
import secrets
from typing import NamedTuple
from urllib.parse import quote, unquote

from aiohttp import web

from judged.http import oidc, proxies
from judged.http.calls import Call, Routes
from judged.http.forms import FORM
from judged.schema.accounts import ANONYMOUS, Credentials, PasswordChange, Session
from judged.services.refusals import Refusal, forbidden, not_found
from judged.web import session
from judged.web.html import done, page, path, redirect


class Campus(NamedTuple):
    """The other systems that may say who a student is."""

    provider: oidc.Provider | None = None
    header: str = ""  # in which a trusted proxy names them


CAMPUS = web.AppKey("campus", Campus)
route = Routes()
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]+")  # two slashes would lead to another site
_SIGN_IN_COOKIE = "judge-sign-in"


@route("GET /login", public=True)
async def show(call: Call) -> web.Response:
    return _form(call, call.request.query.get("next", ""))


@route("POST /login", public=True)
async def log_in(call: Call) -> web.Response:
    form = call.request[FORM]
    given, next = Credentials(form.text("name"), form.text("password")), form.text("next")
    try:
        started = await call.services.accounts.log_in(
            given, proxies.client(call.request), session.COOKIE_DAYS
        )
    except Refusal as refusal:
        return _form(call, next, refusal.status, given.name, str(refusal))
    return _welcome(call, started, next)


@route("GET /login/oidc", public=True)
async def to_provider(call: Call) -> web.Response:
    secret, next = secrets.token_urlsafe(32), call.request.query.get("next", "")[:500]
    response = redirect(await oidc.sign_in_url(*_provider(call), secret))
    session.remember(call.request, response, f"{secret}.{quote(next, '', errors='replace')}", _SIGN_IN_COOKIE)
    return response


@route("GET /login/oidc/back", public=True)
async def from_provider(call: Call) -> web.Response:
    query, (provider, back) = call.request.query, _provider(call)
    secret, _, next = session.token(call.request, _SIGN_IN_COOKIE).partition(".")
    if "code" not in query:
        raise forbidden("the campus did not sign you in")
    name = await oidc.signed_in_name(provider, back, secret, query.get("state", ""), query["code"])
    response = await _vouched(call, name, unquote(next))
    session.remember(call.request, response, "", _SIGN_IN_COOKIE)
    return response


@route("GET /login/proxy", public=True)
async def from_proxy(call: Call) -> web.Response:
    """Logs in whom the proxy's header names. It counts on this path alone, which the proxy must guard."""
    if not (header := call.request.app[CAMPUS].header):
        raise not_found("such page")
    names = proxies.believed(call.request, header)
    if len(names) != 1 or not names[0]:
        raise forbidden("the campus did not sign you in")
    return await _vouched(call, names[0], call.request.query.get("next", ""))


@route("POST /logout")
async def log_out(call: Call) -> web.Response:
    await call.services.accounts.log_out(call.account, session.token(call.request))
    response = redirect("/login")
    session.remember(call.request, response, "")
    return response


@route("GET /password")
async def password_form(call: Call) -> web.Response:
    return page(call, "password")


@route("POST /password")
async def change_password(call: Call) -> web.Response:
    request, form = call.request, call.request[FORM]
    if form.text("new") != form.text("again"):
        raise Refusal(400, "bad_request", "the two new passwords differ")
    wanted = PasswordChange(form.text("old"), form.text("new"))
    await call.services.accounts.change_password(
        call.account, wanted, proxies.client(request), session.token(request)
    )
    return done(call, "Your password is changed, and you are logged out everywhere else.")


def _form(call: Call, next: str, status: int = 200, name: str = "", error: str = "") -> web.Response:
    public, campus = call.services.contests.listing(ANONYMOUS), call.request.app[CAMPUS]
    way = "oidc" if campus.provider else "proxy" if campus.header else ""
    return page(call, "login", status, next=next, name=name, error=error, public=public, campus=way)


def _provider(call: Call) -> tuple[oidc.Provider, str]:
    """The provider, and the address to which it sends people back."""
    if (provider := call.request.app[CAMPUS].provider) is None:
        raise not_found("such page")
    scheme = "https" if proxies.is_secure(call.request) else "http"
    return provider, f"{scheme}://{proxies.host(call.request)}/login/oidc/back"


async def _vouched(call: Call, name: str, next: str) -> web.Response:
    address = proxies.client(call.request)
    return _welcome(
        call, await call.services.accounts.log_in_vouched(name, address, session.COOKIE_DAYS), next
    )


def _welcome(call: Call, started: Session, next: str) -> web.Response:
    if not _OWN_PATH.fullmatch(next):
        contests = call.services.contests.listing(call.services.accounts.of_token(started.token) or ANONYMOUS)
        own = [contest for contest in contests if contest.my_team and contest.state != "ended"]
        next = path("contests", own[0].id) if len(own) == 1 else "/"
    response = redirect(next)
    session.remember(call.request, response, started.token)
    return response
