"""Templates, and the files that they link to."""

import hashlib
import re
import secrets
import time
from fractions import Fraction
from functools import cache
from math import inf
from pathlib import Path
from typing import Annotated, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec import Meta, Struct

from judged import words
from judged.contest.gradebook import out_of, spelled
from judged.contest.model import ContestProblem
from judged.contest.times import spoken_duration, spoken_span
from judged.http.calls import Call
from judged.languages import languages
from judged.schema.accounts import Account
from judged.schema.submissions import SubmissionView
from judged.services import permissions
from judged.web import session

T = TypeVar("T")
_HERE = Path(__file__).parent
STATIC = {file.name: file.read_bytes() for file in sorted((_HERE / "static").iterdir())}
_STATIC_VERSION = hashlib.sha256(b"".join(STATIC.values())).hexdigest()[:12]
_GOLDEN_ANGLE = 137.5  # hues this far apart stay apart, however many there are
_LIGHTNESS = (52, 38, 68)
# As in a.cpp:3, a.cs(3,1) and "a.py", line 3; but no header or library of the system.
_PLACE = re.compile(r'(?<![\w./+-])((?:/judge/\w+/|\./)?([\w+-]{1,80}\.\w{1,5})(?::|\(|", line )(\d{1,6}))')


def page(call: Call, template: str, status: int = 200, **values: object) -> web.Response:
    own = {"me": call.account, "csrf": session.csrf_token(call.request), "now": call.services.clock()}
    return _response(_whole(call, template, own | values), status)


class SharedPage:
    """A page that many viewers get alike, drawn once with blanks for what is each one's own.

    `key` is the blank for a form's idempotency key.
    """

    def __init__(self, call: Call, template: str, **values: object) -> None:
        blank = secrets.token_hex(16)  # which no text on the page can hold
        name, csrf, now, key = (f"{blank}{number}{blank}" for number in range(4))
        me = Account(0, name, call.account.role, None, call.account.staff)
        text = _whole(call, template, {"me": me, "csrf": csrf, "now": now, "key": key} | values)
        self._parts = text.split(blank.encode())

    def filled(self, call: Call) -> web.Response:
        name, csrf = escape(call.account.name), session.csrf_token(call.request)
        own, parts = (name, csrf, str(call.services.clock()), secrets.token_hex(8)), self._parts.copy()
        parts[1::2] = [own[int(number)].encode() for number in parts[1::2]]
        return _response(b"".join(parts), 200)


def _whole(call: Call, template: str, values: dict[str, object]) -> bytes:
    printing, request = call.services.printing, call.request
    printer = printing.command and printing.most_pages
    return fragment(template, here=request.path, request=request, printer=printer, **values).encode(
        errors="replace"
    )


def _response(body: bytes, status: int) -> web.Response:
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


class PageQuery(Struct):
    page: Annotated[int, Meta(ge=1)] = 1


class ListPage(NamedTuple, Generic[T]):
    rows: list[T]
    number: int
    is_last: bool


def list_page(call: Call, rows: list[T], size: int) -> ListPage[T]:
    """The page of a long list that the request asks for."""
    number = call.query(PageQuery).page
    return ListPage(rows[(number - 1) * size : number * size], number, len(rows) <= number * size)


def fragment(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values))


def done(call: Call, message: str) -> web.Response:
    """The answer to a form that has done its work. The script shows the message in that form."""
    return page(call, "done", message=message)


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def path(*parts: object, **query: object) -> str:
    """`path("problems", slug, cursor=None)`, with each part quoted and empty parameters left out."""
    given = {name: value for name, value in query.items() if value}
    return "/" + "/".join(quote(str(part)) for part in parts) + (f"?{urlencode(given)}" if given else "")


def _moment(ms: int) -> Markup:
    """A moment, in the server's zone until the script puts it in the reader's."""
    return Markup('<time data-ms="{}">{}</time>').format(
        ms, time.strftime("%d %b %H:%M %Z", time.localtime(ms / 1000))
    )


def _colour(problem: ContestProblem) -> str:
    """The problem's colour. One that has none gets it from its label, so no other problem can change it."""
    named = (problem.color or "").replace(" ", "")
    if problem.rgb or (named.isascii() and named.isalpha()):
        return problem.rgb or named
    index = sum((ord(letter) - ord("A")) * 27**place for place, letter in enumerate(problem.label.upper()))
    return f"hsl({index * _GOLDEN_ANGLE % 360:g} 72% {_LIGHTNESS[index % len(_LIGHTNESS)]}%)"


def _worth(problem: ContestProblem) -> str:
    """The most that a problem can add to a team's score or, if that has no bound, its weight."""
    weight = Fraction(problem.weight)
    if problem.max_score is None:
        return "" if weight == 1 else f"× {words.points(float(weight))}"  # noqa: RUF001
    return f"of {words.points(float(weight * Fraction(problem.max_score)))}"


def _linked_lines(message: str) -> Markup:
    """A compiler's or an interpreter's message, with each `file:line` in it as a link to that line."""
    parts, link = _PLACE.split(message), Markup('<a href="#" data-file="{}" data-line="{}">{}</a>')
    found = zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True)
    return escape(parts[0]) + Markup().join(
        link.format(file, line, whole) + rest for whole, file, line, rest in found
    )


def _language_name(id: str) -> str:
    return languages()[id].name if id in languages() else id


def _is_partial(view: SubmissionView) -> bool:
    return view.verdict == "AC" and view.mode != "run" and (view.score or 0) < (view.max_score or -inf)


def _line_numbers(text: str) -> str:
    return "\n".join(map(str, range(1, text.removesuffix("\n").count("\n") + 2)))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals = {
        "path": path,
        "version": _STATIC_VERSION,
        "verdicts": words.VERDICT_NAMES,
        "contest": None,
        "may": permissions.may,
    }
    environment.filters |= {
        "moment": _moment,
        "colour": _colour,
        "language": _language_name,
        "linked_lines": _linked_lines,
        "worth": _worth,
        "span": spoken_duration,
        "brief": spoken_span,
        "percent": words.percent,
        "exact": spelled,
        "out_of": out_of,
        "line_numbers": _line_numbers,
        "duration": words.duration,
        "size": words.size,
        "points": words.points,
        "seconds": lambda ms: f"{words.points(ms / 1000)} s",
        "counted": words.counted,
    }
    environment.tests["partial"] = _is_partial
    return environment
