"""Submitting, and reading submissions."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.api.routing import Call, Route, json_response, whole_number
from judged.api.streams import stream
from judged.contest.model import Contest
from judged.daemon.accounts import users
from judged.daemon.contests import access, managing
from judged.daemon.refusal import forbidden
from judged.daemon.submissions import filters, intake, rejudging, views
from judged.daemon.submissions.following import follow
from judged.errors import InputError
from judged.store import submissions
from judged.store.submissions import Filter


class _HistoryQuery(Struct):
    problem_id: str | None = None
    contest_id: str | None = None
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    language: str | None = None
    verdict: str | None = None
    user: str | None = None
    team: str | None = None
    all: bool = False


async def _submit(call: Call) -> web.Response:
    key = call.request.headers.get("Idempotency-Key")
    receipt = await intake.submit(call.daemon, call.account, await call.body(intake.Request), key)
    return json_response(receipt, 202)


async def history(call: Call) -> views.History:
    daemon, query = call.daemon, call.query(_HistoryQuery)
    contest = access.find(daemon.db.reader, call.account, query.contest_id) if query.contest_id else None
    problem = access.slug_in(contest, query.problem_id) if contest and query.problem_id else query.problem_id
    before = whole_number(query.cursor, "cursor") if query.cursor else None
    matching = replace(
        _whose(call, query, contest),
        problem=problem,
        language=query.language and filters.language(query.language),
        verdict=filters.verdict(query.verdict) if query.verdict else None,
    )
    return await views.history(daemon, call.account, matching, before, query.limit)


def _whose(call: Call, query: _HistoryQuery, contest: Contest | None) -> Filter:
    db, contest_id = call.daemon.db.reader, contest.id if contest else None
    if not (query.all or query.user or query.team):
        return call.daemon.policy.own(call.account, contest_id)
    if not call.account.has("jury"):
        raise forbidden("only the jury may list other users' submissions")
    if query.team and not contest:
        raise InputError("say which contest the team is in")
    return Filter(
        account=users.named(db, query.user).id if query.user else None,
        contest=contest_id,
        team=managing.team_named(db, contest, query.team).id if contest and query.team else None,
    )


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
