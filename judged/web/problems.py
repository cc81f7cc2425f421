"""The front page, and a problem."""

from functools import partial
from pathlib import PurePosixPath

import msgspec
from aiohttp import web
from markupsafe import Markup
from msgspec.structs import replace

from judged.contest.model import Team
from judged.http.calls import DOWNLOAD, Call, Routes
from judged.schema.contests import ContestView
from judged.services.problems import ServedProblem
from judged.services.refusals import not_found
from judged.statements.model import turns, with_samples
from judged.web.html import SharedPage, fragment, list_page, page
from judged.web.renderer import RENDERER

route = Routes()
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


@route("GET /")
async def front(call: Call) -> web.Response:
    services, account = call.services, call.account
    by_title = sorted(services.problems.for_practice(account), key=lambda problem: problem.title.casefold())
    known = services.contests.listing(account)
    return page(
        call,
        "front",
        contests=[one for one in known if not (one.course and one.my_team)],
        taught=services.courses.listing(account),
        studied=await services.courses.studied(account, known),
        practice=list_page(call, by_title, _PROBLEMS),
        results=services.submissions.best_results(account),
    )


@route("GET /problems/{slug}")
async def practice(call: Call) -> web.Response:
    return await _problem(call, call.part("slug"), None)


@route("GET /contests/{id}/problems/{name}")
async def in_contest(call: Call) -> web.Response:
    return await _problem(call, call.part("name"), call.contest())


@route("GET /problems/{slug}/files/{name:.+}")
async def download(call: Call) -> web.FileResponse:
    path = await call.services.problems.public_file(call.account, call.part("slug"), call.part("name"))
    return web.FileResponse(path, headers=DOWNLOAD)


async def _problem(call: Call, name: str, contest: ContestView | None) -> web.Response:
    served = await call.services.problems.find(call.account, name, contest)
    offered = await call.services.languages.offered(contest)
    contest = contest and _impersonal(contest)
    alike = (
        served.version.id,
        call.request.path,
        call.account.role,
        call.account.staff,
        msgspec.json.encode(contest),
        *((language.id, language.name, language.extensions) for language in offered),
    )
    shared = await call.request.app[RENDERER].pages.get(alike, partial(_shared, call, served, contest))
    return shared.filled(call)


def _impersonal(contest: ContestView) -> ContestView:
    """The contest with no more of the viewer's team than a problem's page says."""
    team = contest.my_team and Team("", "", final_mark=None if contest.my_team.final_mark is None else "0")
    return replace(contest, now_ms=0, my_team=team)


async def _shared(call: Call, served: ServedProblem, contest: ContestView | None) -> SharedPage:
    """Draws a problem's page once, since a whole hall asks for it in the first second of a contest."""
    body = await call.request.app[RENDERER].bodies.get(served.version.id, partial(_body, call, served))
    languages = await call.services.problems.languages_of(served)
    starters = call.services.problems.starter_code(served.problem, languages)
    values = {"contest": contest, "problem": served.problem, "languages": languages, "starters": starters}
    return SharedPage(call, "problem", body=body, **values)


async def _body(call: Call, served: ServedProblem) -> Markup:
    """The statement, with the samples where it asks for them, and else at its end."""
    view = await call.services.problems.describe(served)
    samples = (
        fragment("sample", view=view, sample=sample, number=number, turns=turns(sample.interaction or ""))
        for number, sample in enumerate(view.samples, 1)
    )
    html = with_samples((await call.request.app[RENDERER].statement(served)).html, samples)
    return fragment("statement", view=view, html=Markup(html))


@route("GET /problems/{slug}/statement/{name:.+}")
async def statement_file(call: Call) -> web.StreamResponse:
    problems, slug, name = call.services.problems, call.part("slug"), call.part("name")
    file = await problems.public_file(call.account, slug, f"statement/{name}")
    kind = _SHOWN_TYPES.get(PurePosixPath(name).suffix.lower())
    if kind is None:
        raise not_found(f"image {name}")
    served = await problems.find(call.account, slug)
    if figure := (await call.request.app[RENDERER].statement(served)).figures.get(name):
        return web.Response(body=figure, content_type="image/png")
    policy = _PDF_POLICY if kind == "application/pdf" else _IMAGE_POLICY
    headers = {"Content-Type": kind, "Content-Security-Policy": policy, "Cache-Control": "private, no-cache"}
    return web.FileResponse(file, headers=headers)
