"""The queue, and everyone's submissions."""

from aiohttp import web
from msgspec.structs import replace

from judged.errors import InputError
from judged.http.calls import Call, Routes
from judged.schema.submissions import SubmissionList, SubmissionQuery
from judged.services.refusals import Refusal
from judged.web.html import page
from judged.words import VERDICT_NAMES

route = Routes()


@route("GET /jury/queue")
async def queue(call: Call) -> web.Response:
    return page(call, "queue", queue=call.services.monitor.queue(call.account))


@route("GET /jury/submissions")
async def submissions(call: Call) -> web.Response:
    request = call.request
    try:
        everyones = replace(call.query(SubmissionQuery), all=True)
        found, error = await call.services.submissions.listing(call.account, everyones), ""
    except InputError as mistake:  # such as a mistyped name, which is best mended in the form
        if isinstance(mistake, Refusal) and mistake.status == 403:
            raise
        found, error = SubmissionList([], None), str(mistake)
    contests = call.services.contests.listing(call.account)
    contest = next((one for one in contests if one.id == request.query.get("contest_id")), None)
    listed = contest and [(problem.id, f"{problem.label} · {problem.name}") for problem in contest.held]
    filters = (  # one with no options is typed
        ("Contest", "contest_id", [(one.id, one.name) for one in contests]),
        ("Problem", "problem_id", listed),
        ("Language", "language", [(one.id, one.name) for one in await call.services.problems.languages()]),
        ("Verdict", "verdict", VERDICT_NAMES.items()),
        ("Team", "team", None) if contest and not request.query.get("user") else ("User", "user", None),
    )
    teams = call.services.submissions.team_names(found.submissions)
    values = {"contest": contest, "history": found, "teams": teams, "filters": filters, "error": error}
    return page(call, "jury_submissions", 400 if error else 200, **values)
