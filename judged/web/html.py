"""Templates, and the files that they link to."""

import hashlib
import secrets
import time
from functools import cache
from math import inf
from pathlib import Path
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from judged import words
from judged.api.routing import Call
from judged.contest.model import ContestProblem
from judged.daemon.submissions.views import SubmissionView
from judged.languages import languages
from judged.store.accounts import Account, Role
from judged.web import session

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
        now=call.daemon.clock(),
        here=request.path,
        request=request,
        **values,
    )
    return _response(text.encode(errors="replace"), status)


class Stencil:
    """A page that is drawn once for all viewers of a role, with gaps for what is each one's own."""

    def __init__(self, template: str, role: Role, **values: object) -> None:
        mark = secrets.token_hex()  # which nobody's text can hold
        gaps = {name: f"{mark}{name}{mark}" for name in ("user", "csrf", "now", "key")}
        text = fragment(template, me=Account(0, gaps["user"], role), here="", **gaps, **values)
        self._pieces = text.encode(errors="replace").split(mark.encode())

    def page(self, call: Call) -> web.Response:
        own = {
            b"user": escape(call.account.name),
            b"csrf": session.csrf_token(call.request),
            b"now": str(call.daemon.clock()),
            b"key": secrets.token_hex(8),
        }
        pieces = self._pieces.copy()
        pieces[1::2] = [own[gap].encode() for gap in pieces[1::2]]
        return _response(b"".join(pieces), 200)


def _response(body: bytes, status: int) -> web.Response:
    return web.Response(body=body, status=status, headers={"Content-Type": "text/html; charset=utf-8"})


def fragment(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values))


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def path(*parts: object, **query: object) -> str:
    """`path("problems", slug, cursor=None)`, with each part quoted and empty parameters left out."""
    given = {name: value for name, value in query.items() if value}
    return "/" + "/".join(quote(str(part)) for part in parts) + (f"?{urlencode(given)}" if given else "")


def _moment(ms: int) -> Markup:
    """In the server's zone, until the script puts it in the reader's."""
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
