"""Submitting, and reading submissions."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.api.routing import Call, Route, json_response, whole_number
from judged.api.streams import stream
from judged.daemon.accounts import users
from judged.daemon.contests import access
from judged.daemon.refusal import forbidden
from judged.daemon.submissions import intake, rejudging, views
from judged.daemon.submissions.following import follow
from judged.store import submissions
from judged.store.submissions import Filter


class _HistoryQuery(Struct):
    problem_id: str | None = None
    contest_id: str | None = None
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = views.PAGE
    language: str | None = None
    verdict: str | None = None
    user: str | None = None
    all: bool = False


async def _submit(call: Call) -> web.Response:
    key = call.request.headers.get("Idempotency-Key")
    receipt = await intake.submit(call.daemon, call.account, await call.body(intake.Request), key)
    return json_response(receipt, 202)


async def history(call: Call) -> views.History:
    daemon, query = call.daemon, call.query(_HistoryQuery)
    if query.contest_id:
        contest = access.find(daemon.db.reader, call.account, query.contest_id)
        query.contest_id = contest.id
        query.problem_id = query.problem_id and access.slug_in(contest, query.problem_id)
    if not (query.all or query.user):
        matching = daemon.policy.own(call.account, query.contest_id)
    elif call.account.has("jury"):
        author = users.named(daemon.db.reader, query.user).id if query.user else None
        matching = Filter(account=author, contest=query.contest_id)
    else:
        raise forbidden("only the jury may list other users' submissions")
    before = whole_number(query.cursor, "cursor") if query.cursor else None
    matching = replace(matching, problem=query.problem_id, language=query.language, verdict=query.verdict)
    return views.history(daemon, call.account, matching, before, query.limit)


async def _show(call: Call) -> views.SubmissionView:
    return views.view(call.daemon, call.account, views.find(call.daemon, call.account, call.number()))


async def _source(call: Call) -> object:
    submission = views.find(call.daemon, call.account, call.number())
    return {
        "language": submission.language,
        "files": submissions.work(call.daemon.db.reader, submission.id).source.files,
    }


async def _stream(call: Call) -> web.StreamResponse:
    submission = views.find(call.daemon, call.account, call.number())
    return await stream(call, follow(call.daemon, call.account, submission.id))


async def _retry(call: Call) -> object:
    id = call.number() if "id" in call.request.match_info else None
    return {"retried": await rejudging.retry(call.daemon, call.account, id)}


ROUTES = (
    Route("POST", "/v1/submissions", "contestant", _submit),
    Route("GET", "/v1/submissions", "contestant", history),
    Route("GET", "/v1/submissions/{id}", "contestant", _show),
    Route("GET", "/v1/submissions/{id}/source", "contestant", _source),
    Route("GET", "/v1/submissions/{id}/stream", "contestant", _stream),
    Route("POST", "/v1/submissions/{id}/retry", "admin", _retry),
    Route("POST", "/v1/dead-letters/retry", "admin", _retry),
)
