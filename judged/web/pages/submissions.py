"""Submitting, a submission, and history."""

import asyncio
import hashlib
import time
from contextlib import aclosing, suppress
from functools import partial
from itertools import zip_longest

import msgspec
from aiohttp import web
from markupsafe import Markup, escape

from judged.api.problems import DOWNLOAD
from judged.api.routing import Call, Route
from judged.api.streams import Batches
from judged.api.submissions import history
from judged.daemon.contests import viewing
from judged.daemon.refusal import Refusal, not_found
from judged.daemon.submissions import intake, views
from judged.daemon.submissions.following import follow
from judged.errors import InputError
from judged.judging.results import Detail
from judged.source import unmarked
from judged.statements.model import Listing, Rendered
from judged.store import submissions
from judged.store.submissions import Submission
from judged.web.forms import FORM
from judged.web.html import fragment, page, path, redirect
from judged.web.live import live
from judged.web.pages import team_names
from judged.web.renderer import Converter
from judged.web.shared import SHARED

_SHOWN_BYTES = 256 << 10  # of all of a submission's files; the rest can be downloaded
_HIGHLIGHTED_FILES = 10
# Colours are a nicety: past either of these, a source is shown without them.
_PATIENCE_SECONDS = 1
_MOST_WAITING = 16
_GAP_SECONDS = 0.1


async def _submit(call: Call) -> web.Response:
    form = call.request[FORM]
    pasted, action = form.text("source"), form.text("action")
    if bool(pasted.strip()) == bool(form.files):
        raise InputError("choose a file or paste your source" + ", not both" * bool(form.files))
    if not (form.files or form.text("language")):
        raise InputError("choose the language of what you pasted")
    given = form.text("input")
    wanted = {
        "problem_id": form.text("problem"),
        "contest_id": form.text("contest") or None,
        "language": form.text("language") or None,
        "source": None if form.files else pasted,
        "files": form.files or None,
        "mode": "run" if action in ("samples", "input") else "submit",
        "input": given.removesuffix("\n") + "\n" if action == "input" else None,
    }
    try:
        request = msgspec.convert(wanted, intake.Request)
        # The page's key makes a double click one submission; the content makes an edit a new one.
        key = hashlib.sha256(msgspec.msgpack.encode((form.text("key"), request))).hexdigest()
    except msgspec.ValidationError as error:
        raise InputError(f"bad form: {error}") from None
    receipt = await intake.submit(call.daemon, call.account, request, key if form.text("key") else None)
    return redirect(path("submissions", receipt.submission_id))


async def _history(call: Call) -> web.Response:
    id = call.request.query.get("contest_id")
    contest = viewing.show(call.daemon, call.account, id) if id else None
    return page(call, "history", contest=contest, history=await history(call))


def _found(call: Call) -> Submission:
    return views.find(call.daemon, call.account, call.number())


def _result(call: Call) -> tuple[views.SubmissionView, Markup]:
    view = views.view(call.daemon, call.account, _found(call))
    return view, fragment("result", view=view, compared=_compared)


def _compared(detail: Detail) -> list[tuple[str | None, str | None, bool]]:
    """Line by line: what was expected, what came, and whether they differ in more than spacing."""
    lines = zip_longest(detail.expected.splitlines(), detail.output.splitlines())
    return [(wanted, got, (wanted or "").split() != (got or "").split()) for wanted, got in lines]


async def _show(call: Call) -> web.Response:
    sources = await _sources(call, _found(call).id)
    view, result = _result(call)
    contest = None
    with suppress(Refusal):
        contest = viewing.show(call.daemon, call.account, view.contest_id or "")
    teams = team_names(call, [(view.contest_id, view.team_id)])
    return page(call, "submission", contest=contest, view=view, teams=teams, result=result, sources=sources)


async def _sources(call: Call, id: int) -> list[tuple[Listing, Markup]]:
    files, shared = submissions.work(call.daemon.db.reader, id).source.files, call.request.app[SHARED]
    listings, room = [], _SHOWN_BYTES
    for name, saved in files.items():
        content = unmarked(saved)
        shown = len(content) <= room and b"\0" not in content
        listings.append(Listing(name, content.decode(errors="replace") if shown else ""))
        room -= len(content) * shown
    coloured: list[Rendered] = []
    if shared.sources.unfinished() < _MOST_WAITING:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                coloured = await shared.sources.get(id, partial(_colour, shared.source_converter, listings))
    return [
        (listing, Markup(done.html) if done and done.html else escape(listing.text))
        for listing, done in zip_longest(listings, coloured)
    ]


async def _colour(converter: Converter, listings: list[Listing]) -> list[Rendered]:
    """It stops at the first that fails, which bounds what one submission can cost."""
    done = []
    for listing in listings[:_HIGHLIGHTED_FILES]:
        done.append(await converter.convert(listing))
        if done[-1].failure:
            break
    return done


async def _download(call: Call) -> web.Response:
    id, name = _found(call).id, call.part("name")
    files = submissions.work(call.daemon.db.reader, id).source.files
    if name not in files:
        raise not_found(f"file {name}")
    return web.Response(body=files[name], headers=DOWNLOAD)


async def _live(call: Call) -> web.StreamResponse:
    id = _found(call).id

    async def batches() -> Batches:
        async with aclosing(follow(call.daemon, call.account, id)) as happenings:
            async for happened in happenings:
                if not happened:
                    yield []
                    continue
                began = time.thread_time()
                view, result = _result(call)
                # With thousands of tests, drawing takes long enough to crowd out the daemon's other work.
                gap = max(_GAP_SECONDS, 20 * (time.thread_time() - began))
                yield [("done" if view.verdict else "result", str(result))]
                if view.verdict:
                    return
                await asyncio.sleep(gap)

    return await live(call, batches())


ROUTES = (
    Route("POST", "/submissions", "contestant", _submit),
    Route("GET", "/submissions", "contestant", _history),
    Route("GET", "/submissions/{id}", "contestant", _show),
    Route("GET", "/submissions/{id}/files/{name:.+}", "contestant", _download),
    Route("GET", "/submissions/{id}/live", "contestant", _live),
)
