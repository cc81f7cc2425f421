"""The endpoints for submissions and rejudges."""

from functools import partial

from aiohttp import web

from judged.api.accounts import identify
from judged.http.calls import Call, Routes
from judged.http.streams import stream
from judged.schema.rejudges import Rejudge, RejudgeList, RejudgePreview, Selection
from judged.schema.submissions import (
    NewSubmission,
    Override,
    Receipt,
    Retried,
    SourceView,
    SubmissionList,
    SubmissionQuery,
    SubmissionView,
)

route = Routes()


@route("POST /v1/submissions", status=202)
async def submit(call: Call) -> Receipt:
    key = call.request.headers.get("Idempotency-Key")
    return await call.services.intake.submit(call.account, await call.body(NewSubmission), key)


@route("GET /v1/submissions")
async def listing(call: Call) -> SubmissionList:
    return await call.services.submissions.listing(call.account, call.query(SubmissionQuery))


@route("GET /v1/submissions/{id}")
async def show(call: Call) -> SubmissionView:
    return call.services.submissions.show(call.account, call.number())


@route("GET /v1/submissions/{id}/source")
async def source(call: Call) -> SourceView:
    return call.services.submissions.source(call.account, call.number())


@route("GET /v1/submissions/{id}/stream")
async def follow(call: Call) -> web.StreamResponse:
    events = call.services.submissions.follow(call.account, call.number())
    return await stream(call, events, partial(identify, call.request))


@route("POST /v1/submissions/{id}/override")
async def override(call: Call) -> SubmissionView:
    return await call.services.rulings.override(call.account, call.number(), await call.body(Override))


@route("POST /v1/submissions/{id}/retry")
async def retry(call: Call) -> Retried:
    return Retried(await call.services.rulings.retry(call.account, call.number()))


@route("POST /v1/dead-letters/retry")
async def retry_all(call: Call) -> Retried:
    return Retried(await call.services.rulings.retry(call.account, None))


@route("POST /v1/rejudges", status=202)
async def start_rejudge(call: Call) -> Rejudge:
    return await call.services.rejudges.start(call.account, await call.body(Selection))


@route("GET /v1/rejudges")
async def list_rejudges(call: Call) -> RejudgeList:
    return RejudgeList(await call.services.rejudges.latest(call.account))


@route("GET /v1/rejudges/{id}")
async def show_rejudge(call: Call) -> Rejudge:
    return await call.services.rejudges.show(call.account, call.number())


@route("GET /v1/rejudges/{id}/changes")
async def preview_rejudge(call: Call) -> RejudgePreview:
    return await call.services.rejudges.preview(call.account, call.number())


@route("POST /v1/rejudges/{id}/apply")
async def apply_rejudge(call: Call) -> Rejudge:
    return await call.services.rejudges.settle(call.account, call.number(), "apply")


@route("POST /v1/rejudges/{id}/cancel")
async def cancel_rejudge(call: Call) -> Rejudge:
    return await call.services.rejudges.settle(call.account, call.number(), "cancel")


@route("POST /v1/rejudges/{id}/rollback")
async def roll_back_rejudge(call: Call) -> Rejudge:
    return await call.services.rejudges.settle(call.account, call.number(), "rollback")
