"""What a browser sends: its cookie, its forms, and the proof that those come from our own pages."""

import hashlib
import secrets
from typing import NamedTuple
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from judged.errors import InputError
from judged.http import proxies
from judged.http.calls import MAX_BODY_BYTES, SERVICES, Call
from judged.schema.accounts import Account
from judged.services.refusals import Refusal, forbidden, too_large

COOKIE_DAYS = 7
MOST_PARTS = 1000
_LONGEST_PLAIN_FORM = 64 << 10  # only the form that submits is multipart, and larger


def token(request: web.Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


def remember(request: web.Request, response: web.StreamResponse, value: str) -> None:
    """Sets the cookie, or with no value deletes it. A lab machine forgets it when the browser closes."""
    response.set_cookie(
        _cookie_name(request),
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
    return request.app[SERVICES].accounts.of_token(token(request))


def _cookie_name(request: web.Request) -> str:
    """The cookie's name. The prefix keeps a neighbouring host, or plain HTTP, from planting it."""
    return "__Host-judge" if proxies.is_secure(request) else "judge"


class Form(NamedTuple):
    fields: dict[str, str]
    files: dict[str, bytes]  # by file name

    def text(self, name: str) -> str:
        """A field's text, with the line ends that were typed: browsers send each as CR LF."""
        return self.fields.get(name, "").replace("\r\n", "\n")


FORM = web.RequestKey("form", Form)


async def read_form(call: Call) -> Form:
    request = call.request
    try:
        async with call.reading():
            if request.content_type == "multipart/form-data":
                return await _multipart(request)
            body = await request.read()
        if len(body) > _LONGEST_PLAIN_FORM:
            raise too_large(f"the form is over the limit of {_LONGEST_PLAIN_FORM >> 10} KiB")
        return Form(dict(parse_qsl(body.decode(), max_num_fields=MOST_PARTS)), {})
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError):  # aiohttp's parser raises each
        raise InputError("the form is malformed") from None


async def _multipart(request: web.Request) -> Form:
    form, reader = Form({}, {}), await request.multipart()
    for _ in range(MOST_PARTS + 1):
        part = await reader.next()
        if not isinstance(part, BodyPartReader):
            return form
        content = bytes(await part.read())
        if request.content.total_bytes > MAX_BODY_BYTES:
            raise too_large(f"the request is over the limit of {MAX_BODY_BYTES >> 20} MiB")
        if part.filename is None:
            form.fields[part.name or ""] = content.decode()
        elif part.filename in form.files:
            raise InputError(f"two files are named {part.filename}")
        elif part.filename:  # a file field that was left empty sends one with no name
            form.files[part.filename] = content
    raise too_large(f"the form is over the limit of {MOST_PARTS} fields and files")
