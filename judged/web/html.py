"""Templates, and the files that they link to."""

import hashlib
import time
from functools import cache
from math import inf
from pathlib import Path
from typing import Annotated, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from msgspec import Meta, Struct

from judged import words
from judged.contest.model import ContestProblem
from judged.http.calls import Call
from judged.languages import languages
from judged.schema.submissions import SubmissionView
from judged.services import permissions
from judged.web import session

T = TypeVar("T")
_HERE = Path(__file__).parent
STATIC = {file.name: file.read_bytes() for file in sorted((_HERE / "static").iterdir())}
_STATIC_VERSION = hashlib.sha256(b"".join(STATIC.values())).hexdigest()[:12]
# For problems whose contest gives them no colour.
_BALLOONS = "#e5484d #f5a623 #2fa86b #3b82f6 #9d5ce6 #ec5fae #14b8c4 #a3c639 #8b6b4a #64748b #f4d03f"


def page(call: Call, template: str, status: int = 200, **values: object) -> web.Response:
    request = call.request
    text = fragment(
        template,
        me=call.account,
        csrf=session.csrf_token(request),
        now=call.services.clock(),
        here=request.path,
        request=request,
        **values,
    )
    return web.Response(
        body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )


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


def _colour(problem: ContestProblem, index: int) -> str:
    named, spare = (problem.color or "").replace(" ", ""), _BALLOONS.split()
    return problem.rgb or (named if named.isascii() and named.isalpha() else spare[index % len(spare)])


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
        "is_jury": permissions.is_jury,
    }
    environment.filters |= {
        "moment": _moment,
        "colour": _colour,
        "language": _language_name,
        "line_numbers": _line_numbers,
        "duration": words.duration,
        "size": words.size,
        "points": words.points,
        "seconds": lambda ms: f"{words.points(ms / 1000)} s",
        "counted": words.counted,
    }
    environment.tests["partial"] = _is_partial
    return environment
