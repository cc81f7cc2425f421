"""Submitting, a submission, and history."""

import asyncio
import hashlib
import time
import zlib
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec
from aiohttp import web
from markupsafe import Markup

from judged.errors import InputError
from judged.http.calls import DOWNLOAD, Call, Routes
from judged.http.forms import FORM
from judged.http.streams import Batches
from judged.schema.submissions import NewSubmission, SubmissionQuery, SubmissionView
from judged.services import permissions
from judged.services.refusals import Refusal, converted, not_found
from judged.source import unmarked
from judged.statements.model import Listing
from judged.web.html import fragment, page, path, redirect
from judged.web.live import live
from judged.web.renderer import RENDERER

route = Routes()
_SHOWN_BYTES = 256 << 10  # of all of a submission's files; the rest can be downloaded
_GAP_SECONDS = 0.1


@route("POST /submissions")
async def submit(call: Call) -> web.Response:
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
    request = converted(wanted, NewSubmission)
    # The form's key makes a double click one submission; the content makes an edit a new one.
    key = hashlib.sha256(msgspec.msgpack.encode((form.text("key"), request))).hexdigest()
    receipt = await call.services.intake.submit(call.account, request, key if form.text("key") else None)
    return redirect(path("submissions", receipt.submission_id))


@route("GET /submissions")
async def history(call: Call) -> web.Response:
    id = call.request.query.get("contest_id")
    contest = call.services.contests.show(call.account, id) if id else None
    found = await call.services.submissions.listing(call.account, call.query(SubmissionQuery))
    return page(
        call,
        "history",
        contest=contest,
        history=found,
        names=call.services.submissions.names(found.submissions),
    )


def _result(call: Call) -> tuple[SubmissionView, Markup]:
    view = call.services.submissions.show(call.account, call.number())
    return view, fragment("result", view=view, jury=permissions.is_jury(call.account, view.contest_id))


@route("GET /submissions/{id}")
async def show(call: Call) -> web.Response:
    sources = await _sources(call)
    view, result = _result(call)
    contest = None
    with suppress(Refusal):
        contest = call.services.contests.show(call.account, view.contest_id or "")
    names = call.services.submissions.names([view])
    return page(
        call,
        "submission",
        contest=contest,
        view=view,
        names=names,
        result=result,
        sources=sources,
        dead=call.services.submissions.is_dead_letter(call.account, view.submission_id),
        scored=call.services.submissions.takes_score(call.account, view.submission_id),
    )


async def _sources(call: Call) -> list[tuple[Listing, Markup]]:
    files = call.services.submissions.source(call.account, call.number()).files
    listings, room = [], _SHOWN_BYTES
    for name, saved in files.items():
        content = unmarked(saved)
        shown = len(content) <= room and b"\0" not in content
        listings.append(Listing(name, content.decode(errors="replace") if shown else ""))
        room -= len(content) * shown
    return list(zip(listings, await call.request.app[RENDERER].sources(call.number(), listings), strict=True))


@route("GET /submissions/{id}/files/{name:.+}")
async def download(call: Call) -> web.Response:
    files, name = call.services.submissions.source(call.account, call.number()).files, call.part("name")
    if name not in files:
        raise not_found(f"file {name}")
    return web.Response(body=files[name], headers=DOWNLOAD)


@route("GET /submissions/{id}/tests/{number}/{part:input|answer|output}")
async def download_test(call: Call) -> web.StreamResponse:
    found = call.services.submissions.test_file(
        call.account, call.number(), call.number("number"), call.part("part")
    )
    if isinstance(found, Path):
        return web.FileResponse(found, headers=DOWNLOAD)
    return web.Response(body=await asyncio.to_thread(zlib.decompress, found), headers=DOWNLOAD)


@route("GET /submissions/{id}/live")
async def follow(call: Call) -> web.StreamResponse:
    happenings = call.services.submissions.follow(call.account, call.number())

    async def batches() -> Batches:
        async with aclosing(happenings):
            async for happened in happenings:
                if not happened:
                    yield [("beat", None)]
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
