"""What the jury looks at: a contest's overview, its teams, the queue, everyone's submissions, a rejudge."""

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.http.calls import Call, Routes
from judged.schema.contests import ContestView
from judged.schema.submissions import SubmissionList, SubmissionQuery
from judged.schema.teams import TeamView
from judged.services import permissions
from judged.services.overview import STEPS
from judged.web.html import list_page, page
from judged.words import VERDICT_NAMES

_TEAMS = 100  # to a page
_CHANGES = 200  # of a rejudge, to a page
route = Routes()


class TeamSearch(Struct):
    team: str = ""


@route("GET /contests/{id}/jury")
async def overview(call: Call) -> web.Response:
    services, viewer = call.services, call.account
    digests = await services.overview.problems(viewer, call.part())
    contest = call.contest()
    return page(
        call,
        "overview",
        contest=contest,
        digests=digests,
        steps=STEPS,
        playing=not services.contests.is_over(contest),
        queue=services.overview.queue(viewer, contest.id),
        questions=[
            asked for one, asked in services.clarifications.unanswered(viewer) if one.id == contest.id
        ],
        rejudges=await services.rejudges.latest(viewer, contest.id, most=5),
        languages=await services.languages.offered(contest),
    )


@route("GET /contests/{id}/teams")
async def teams(call: Call) -> web.Response:
    found = await _teams_like(call, call.part(), call.query(TeamSearch).team)
    contest = call.contest()
    return page(call, "teams", contest=contest, teams=list_page(call, found, _TEAMS))


@route("GET /jury/queue")
async def queue(call: Call) -> web.Response:
    return page(call, "queue", queue=call.services.overview.queue(call.account))


@route("GET /jury/submissions")
async def submissions(call: Call) -> web.Response:
    services, viewer, query = call.services, call.account, replace(call.query(SubmissionQuery), all=True)
    permissions.require(viewer, "see everything", query.contest_id)
    contests = [one for one in services.contests.listing(viewer) if permissions.is_jury(viewer, one.id)]
    contest = next((one for one in contests if one.id == query.contest_id), None)
    found, error, several = SubmissionList([], None), "", []
    try:
        if contest and query.team:
            several = await _teams_like(call, contest.id, query.team)
            query = replace(query, team=several.pop().team.id) if len(several) == 1 else query
        if not several:
            found = await services.submissions.listing(viewer, query)
    except InputError as mistake:  # such as a mistyped name, which is best mended in the form
        error = str(mistake)
    return page(
        call,
        "jury_submissions",
        400 if error else 200,
        contest=contest,
        history=found,
        names=services.submissions.names(found.submissions),
        filters=await _filters(call, query, contests, contest),
        several=several,
        error=error,
    )


@route("GET /rejudges/{id}")
async def rejudge(call: Call) -> web.Response:
    preview = await call.services.rejudges.preview(call.account, call.number())
    ids = preview.rejudge.selection.contests
    contest = call.services.contests.show(call.account, ids[0]) if len(ids) == 1 else None
    changes = list_page(call, preview.changes, _CHANGES)
    return page(call, "rejudge", contest=contest, preview=preview, changes=changes)


async def _teams_like(call: Call, contest_id: str, typed: str) -> list[TeamView]:
    """The teams with exactly that id, name, seat or member or, failing those, with it as a part of one."""
    wanted, exact, partly = typed.strip().casefold(), [], []
    for view in await call.services.teams.listing(call.account, contest_id):
        team = view.team
        people = (name for member in view.members for name in (member.username, member.name))
        names = [name.casefold() for name in (team.id, team.name, team.seat, team.organization, *people)]
        if wanted and wanted in names:
            exact.append(view)
        elif any(wanted in name for name in names):
            partly.append(view)
    return [view for view in exact if view.team.id == typed] or exact or partly


async def _filters(
    call: Call, query: SubmissionQuery, contests: list[ContestView], contest: ContestView | None
) -> list[tuple[str, str, dict[str, str] | None]]:
    """Each filter's label, its name and its choices. One with no choices is typed."""
    problems = {one.id: f"{one.label} · {one.name}" for one in contest.held} if contest else None
    filters = [
        ("Contest", "contest_id", {one.id: one.name for one in contests}),
        ("Problem", "problem_id", problems),
        (
            "Language",
            "language",
            {one.id: one.name for one in await call.services.languages.offered(contest)},
        ),
        ("Verdict", "verdict", VERDICT_NAMES),
    ]
    filters += [("Team", "team", None)] * bool(contest or query.team)
    return filters + [("User", "user", None)] * bool(query.user or not contest)
