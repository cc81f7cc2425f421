"""The queue, and everyone's submissions."""

from aiohttp import web

from judged.api.routing import Call, Route
from judged.api.submissions import history
from judged.daemon.contests import viewing
from judged.daemon.submissions import views
from judged.errors import InputError
from judged.store import submissions
from judged.store.line import LANES
from judged.store.submissions import State
from judged.web.html import page
from judged.web.pages import team_names
from judged.words import VERDICT_NAMES

_SHOWN = 50  # in each state
_STATES: tuple[State, ...] = ("dead", "held", "running", "queued")


async def _queue(call: Call) -> web.Response:
    daemon = call.daemon
    jobs = [
        (job, views.view(daemon, call.account, job))
        for state in _STATES
        for job in submissions.unfinished(daemon.db.reader, state, _SHOWN)
    ]
    depths = {lane: daemon.line.depth(lane) for lane in LANES}
    busy = sum(worker.lease is not None for worker in daemon.dispatcher.workers)
    return page(call, "queue", jobs=jobs, depths=depths, busy=busy, workers=daemon.dispatcher.size)


async def _submissions(call: Call) -> web.Response:
    request = call.request
    everyone = call._replace(request=request.clone(rel_url=request.rel_url.update_query(all=1)))
    try:
        found, error = await history(everyone), ""
    except InputError as mistake:  # such as a mistyped name, which is best mended in the form
        found, error = views.History([], None), str(mistake)
    contests = viewing.listing(call.daemon, call.account)
    contest = next((one for one in contests if one.id == request.query.get("contest_id")), None)
    listed = contest and [(problem.id, f"{problem.label} · {problem.name}") for problem in contest.held]
    filters = (  # one with no options is typed
        ("Contest", "contest_id", [(one.id, one.name) for one in contests]),
        ("Problem", "problem_id", listed),
        ("Language", "language", [(one.id, one.name) for one in await call.daemon.toolchains.installed()]),
        ("Verdict", "verdict", VERDICT_NAMES.items()),
        ("Team", "team", None) if contest and not request.query.get("user") else ("User", "user", None),
    )
    teams = team_names(call, ((view.contest_id, view.team_id) for view in found.submissions))
    values = {"contest": contest, "history": found, "teams": teams, "filters": filters, "error": error}
    return page(call, "jury_submissions", 400 if error else 200, **values)


ROUTES = (
    Route("GET", "/jury/queue", "jury", _queue),
    Route("GET", "/jury/submissions", "jury", _submissions),
)
