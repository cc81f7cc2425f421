"""The front page, and a problem."""

import re
from functools import partial
from itertools import groupby, islice
from pathlib import PurePosixPath

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec.structs import replace

from judged.api.problems import download
from judged.api.routing import Call, Route
from judged.daemon.contests import access, viewing
from judged.daemon.problems import showing
from judged.daemon.refusal import not_found
from judged.statements.model import NEXT_SAMPLE, REMAINING_SAMPLES, Rendered
from judged.store import submissions
from judged.store.versions import Version
from judged.web.html import Stencil, fragment, page
from judged.web.pages import portion
from judged.web.renderer import statement_html
from judged.web.shared import SHARED

_PROBLEMS = 500  # to a page
_SHOWN_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
}
# An SVG that is opened on its own is a document, and could hold a script. Browsers show no PDF in a sandbox.
_IMAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
_PDF_POLICY = "default-src 'none'; frame-ancestors 'self'"


async def _front(call: Call) -> web.Response:
    daemon, account = call.daemon, call.account
    by_title = sorted(showing.for_practice(daemon), key=lambda problem: problem.title.casefold())
    practice = portion(call, by_title, _PROBLEMS)
    solved = submissions.practised(daemon.db.reader, account.id)
    return page(call, "front", contests=viewing.listing(daemon, account), practice=practice, solved=solved)


async def _practice(call: Call) -> web.Response:
    return await _problem(call, call.part("slug"), None)


async def _in_contest(call: Call) -> web.Response:
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    return await _problem(call, access.problem_of(contest, call.part("name")).id, contest)


async def _problem(call: Call, slug: str, contest: viewing.ContestView | None) -> web.Response:
    version = await showing.find(call.daemon, call.account, slug)
    contest = contest and replace(contest, now_ms=0, my_team=None)
    installed = [language.id for language in await call.daemon.toolchains.installed()]
    key = msgspec.msgpack.encode((version.id, call.account.role, contest, installed))
    stencil = await call.request.app[SHARED].problems.get(key, partial(_stencil, call, version, contest))
    return stencil.page(call)


async def _stencil(call: Call, version: Version, contest: viewing.ContestView | None) -> Stencil:
    problem = call.daemon.catalog.problem(version.id)
    allowed = await showing.allowed_languages(call.daemon, problem, contest.languages if contest else ())
    body = await _body(call, version)
    return Stencil(
        "problem", call.account.role, contest=contest, problem=problem, body=body, languages=allowed
    )


async def _body(call: Call, version: Version) -> Markup:
    """The statement, with the samples where it asks for them, and else at its end."""
    view = await showing.describe(call.daemon, version)
    samples = (
        fragment("sample", view=view, sample=sample, number=number, turns=_turns(sample.interaction or ""))
        for number, sample in enumerate(view.samples, 1)
    )
    html = re.sub(
        f"{NEXT_SAMPLE}|{REMAINING_SAMPLES}",
        lambda place: "".join(islice(samples, 1 if place[0] == NEXT_SAMPLE else None)),
        (await _statement(call, version)).html + REMAINING_SAMPLES,
    )
    return fragment("statement", view=view, html=Markup(html))


def _turns(interaction: str) -> list[tuple[str, str]]:
    """Each run of lines from one side: `<` for the judge, `>` for the program, and `-` between passes."""
    runs = groupby(interaction.splitlines(), lambda line: line[:1])
    return [(side, "\n".join(line[1:] for line in lines)) for side, lines in runs if side]


async def _statement(call: Call, version: Version) -> Rendered:
    shared, statement = call.request.app[SHARED], call.daemon.catalog.problem(version.id).statement
    if statement is None or statement.format == "pdf":
        return Rendered("")
    convert = partial(
        statement_html, shared.statement_converter, version.problem, statement, call.daemon.data.snapshots
    )
    return await shared.statements.get(version.id, convert)


async def _statement_file(call: Call) -> web.StreamResponse:
    version, name = await showing.find(call.daemon, call.account, call.part("slug")), call.part("name")
    file = showing.public_files(call.daemon.catalog.problem(version.id)).get(f"statement/{name}")
    kind = _SHOWN_TYPES.get(PurePosixPath(name).suffix.lower())
    if file is None or kind is None:
        raise not_found(f"image {name}")
    if figure := (await _statement(call, version)).figures.get(name):
        return web.Response(body=figure, content_type="image/png")
    policy = _PDF_POLICY if kind == "application/pdf" else _IMAGE_POLICY
    headers = {"Content-Type": kind, "Content-Security-Policy": policy, "Cache-Control": "private, no-cache"}
    return web.FileResponse(call.daemon.data.snapshots / file.path, headers=headers)


ROUTES = (
    Route("GET", "/", "contestant", _front),
    Route("GET", "/problems/{slug}", "contestant", _practice),
    Route("GET", "/problems/{slug}/statement/{name:.+}", "contestant", _statement_file),
    Route("GET", "/problems/{slug}/files/{name:.+}", "contestant", download),
    Route("GET", "/contests/{id}/problems/{name}", "contestant", _in_contest),
)
