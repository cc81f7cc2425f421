"""What a browser sends: its cookie, and the proof that a request comes from our own pages."""

import hashlib
import secrets

from aiohttp import web

from judged.http import proxies
from judged.http.calls import SERVICES
from judged.schema.accounts import Account
from judged.services.exams import Visit
from judged.services.refusals import Refusal, forbidden

COOKIE_DAYS = 7


def token(request: web.Request, cookie: str = "judge") -> str:
    return request.cookies.get(_cookie_name(request, cookie), "")


def remember(request: web.Request, response: web.StreamResponse, value: str, cookie: str = "judge") -> None:
    """Sets the cookie, or with no value deletes it. A lab machine forgets it when the browser closes."""
    response.set_cookie(
        _cookie_name(request, cookie),
        value,
        max_age=None if value else 0,
        httponly=True,
        samesite="Lax",
        secure=proxies.is_secure(request) or None,
    )


def csrf_token(request: web.Request) -> str:
    return hashlib.sha256(f"csrf {token(request)}".encode(errors="replace")).hexdigest()[:32]


def check_csrf(request: web.Request, given: str) -> None:
    if not secrets.compare_digest(given.encode(errors="replace"), csrf_token(request).encode()):
        raise forbidden("this form is from an earlier login; reload the page and try again")


def check_origin(request: web.Request) -> None:
    """Refuses a POST or a WebSocket from another site's page. This also covers the login form."""
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != proxies.host(request).lower():
        raise Refusal(403, "cross_origin", "this request came from another site's page")


async def identify(request: web.Request) -> Account | None:
    services, own = request.app[SERVICES], token(request)
    if (account := services.accounts.of_token(own)) is None:
        return None
    contest = request.match_info.get("id", "") if request.path.startswith("/contests/") else ""
    return await services.exams.admit(account, Visit(proxies.address(request), own, contest))


def _cookie_name(request: web.Request, cookie: str) -> str:
    """The cookie's name. The prefix keeps a neighbouring host, or plain HTTP, from planting it."""
    return f"__Host-{cookie}" if proxies.is_secure(request) else cookie
