"""A browser's cookie, and the proof that a request comes from one of our own pages."""

import hashlib
import re
import secrets
from functools import lru_cache

from aiohttp import web

from judged.api import proxies
from judged.api.routing import Call
from judged.daemon.accounts import logins
from judged.daemon.refusal import Refusal, forbidden
from judged.store.accounts import ANONYMOUS

COOKIE_DAYS = 7


def token(request: web.Request) -> str:
    return _secrets(request.headers.get("Cookie", ""), _cookie_name(request))[0]


def remember(request: web.Request, response: web.StreamResponse, value: str) -> None:
    """It has no expiry, so a lab machine forgets it when the browser closes. An empty value deletes it."""
    response.set_cookie(
        _cookie_name(request),
        value,
        max_age=None if value else 0,
        httponly=True,
        samesite="Lax",
        secure=proxies.is_secure(request) or None,
    )


def csrf_token(request: web.Request) -> str:
    return _secrets(request.headers.get("Cookie", ""), _cookie_name(request))[1]


def check_csrf(request: web.Request, given: str) -> None:
    if not secrets.compare_digest(given.encode(errors="replace"), csrf_token(request).encode()):
        raise forbidden("this form is from an earlier login; reload the page and try again")


def check_origin(request: web.Request) -> None:
    """Browsers name the page behind each POST and WebSocket. This also covers the login form."""
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != proxies.host(request).lower():
        raise Refusal(403, "cross_origin", "this request came from another site's page")


def still_valid(call: Call) -> bool:
    """For streams, which outlast a logout, a new password or a change of role."""
    return call.account is ANONYMOUS or logins.account_of(call.daemon, token(call.request)) == call.account


@lru_cache(maxsize=2048)
def _secrets(cookies: str, name: str) -> tuple[str, str]:
    """The cookie's token, and that of its forms. `request.cookies` would take a tenth of a page's time."""
    found = re.search(rf"(?:^|; *){name}=([\w-]+)", cookies, re.ASCII)
    token = found[1] if found else ""
    return token, hashlib.sha256(f"csrf {token}".encode()).hexdigest()[:32]


def _cookie_name(request: web.Request) -> str:
    """The prefix keeps a neighbouring host, or plain HTTP, from planting the cookie."""
    return "__Host-judge" if proxies.is_secure(request) else "judge"
