"""The endpoints for contests, with their problems, teams, standings and clarifications."""

from functools import partial
from typing import Any

from aiohttp import web

from judged.api.accounts import identify
from judged.contest.model import Clarification, Leaderboard, Team
from judged.contest.problems import ProblemAddition
from judged.http.calls import Call, Routes
from judged.http.streams import send_written, stream
from judged.schema.accounts import Appointment, StaffList
from judged.schema.contests import (
    AcceptedToolchains,
    BoardQuery,
    ClarificationList,
    ContestList,
    ContestLog,
    ContestView,
    DeletedContest,
    LineupChange,
    NewClarification,
    NewContest,
    NewPrintout,
    Printed,
    StreamQuery,
    ThawQuery,
)
from judged.schema.problems import ProblemSummary
from judged.schema.teams import ImportReport, TeamEdit, TeamImport, TeamList

route = Routes()


@route("GET /v1/contests")
async def listing(call: Call) -> ContestList:
    return ContestList(call.services.contests.listing(call.account))


@route("POST /v1/contests", status=201)
async def draft(call: Call) -> ContestView:
    return await call.services.contests.draft(call.account, await call.body(NewContest))


@route("GET /v1/contests/{id}")
async def show(call: Call) -> ContestView:
    return call.contest()


@route("PATCH /v1/contests/{id}")
async def edit(call: Call) -> ContestView:
    return await call.services.contests.edit(call.account, call.part(), await call.body(dict[str, Any]))


@route("DELETE /v1/contests/{id}")
async def delete(call: Call) -> DeletedContest:
    return await call.services.contests.delete(call.account, call.part())


@route("POST /v1/contests/{id}/open")
async def open_draft(call: Call) -> ContestView:
    return await call.services.contests.open(call.account, call.part(), await call.body(dict[str, Any]))


@route("POST /v1/contests/{id}/thaw")
async def thaw(call: Call) -> ContestView:
    return await call.services.contests.thaw(call.account, call.part(), call.query(ThawQuery))


@route("POST /v1/contests/{id}/release")
async def release(call: Call) -> ContestView:
    return await call.services.contests.release(call.account, call.part())


@route("POST /v1/contests/{id}/accept-toolchains")
async def accept_toolchains(call: Call) -> AcceptedToolchains:
    return AcceptedToolchains(await call.services.languages.accept_toolchains(call.account, call.part()))


@route("GET /v1/contests/{id}/log")
async def log(call: Call) -> ContestLog:
    return ContestLog(await call.services.contests.log(call.account, call.part()))


@route("GET /v1/contests/{id}/sources")
async def sources(call: Call) -> web.StreamResponse:
    return await send_written(
        call, "application/json", call.services.exports.sources(call.account, call.part())
    )


@route("GET /v1/contests/{id}/export")
async def export(call: Call) -> web.StreamResponse:
    write = await call.services.exports.export(call.account, call.part())
    return await send_written(call, "application/zip", write)


@route("POST /v1/contests/{id}/print")
async def print_text(call: Call) -> Printed:
    return await call.services.printing.print(call.account, call.part(), await call.body(NewPrintout))


# Problems


@route("PUT /v1/contests/{id}/problems/{slug}")
async def upload_problem(call: Call) -> ProblemSummary:
    return await call.services.lineups.upload(call.account, call.part(), call.part("slug"), call.upload())


@route("POST /v1/contests/{id}/problems")
async def add_problem(call: Call) -> LineupChange:
    return await call.services.lineups.add(call.account, call.part(), await call.body(ProblemAddition))


@route("DELETE /v1/contests/{id}/problems/{slug}")
async def withdraw_problem(call: Call) -> LineupChange:
    return await call.services.lineups.withdraw(call.account, call.part(), call.part("slug"))


# Teams


@route("GET /v1/contests/{id}/teams")
async def teams(call: Call) -> TeamList:
    return TeamList(await call.services.teams.listing(call.account, call.part()))


@route("POST /v1/contests/{id}/teams")
async def import_teams(call: Call) -> ImportReport:
    return await call.services.rosters.import_roster(call.account, call.part(), await call.body(TeamImport))


@route("PATCH /v1/contests/{id}/teams/{team}")
async def edit_team(call: Call) -> Team:
    wanted = await call.body(TeamEdit)
    return await call.services.teams.edit(call.account, call.part(), call.part("team"), wanted)


@route("DELETE /v1/contests/{id}/teams/{team}")
async def remove_team(call: Call) -> Team:
    return await call.services.teams.remove(call.account, call.part(), call.part("team"))


# Staff


@route("GET /v1/contests/{id}/staff")
async def staff(call: Call) -> StaffList:
    return call.services.staff.listing(call.account, call.part())


@route("PUT /v1/contests/{id}/staff/{name}")
async def appoint(call: Call) -> StaffList:
    role = (await call.body(Appointment)).role
    return await call.services.staff.appoint(call.account, call.part(), call.part("name"), role)


@route("DELETE /v1/contests/{id}/staff/{name}")
async def dismiss(call: Call) -> StaffList:
    return await call.services.staff.appoint(call.account, call.part(), call.part("name"), None)


# Standings


@route("GET /v1/contests/{id}/leaderboard", public=True)
async def leaderboard(call: Call) -> Leaderboard:
    return await call.services.scoreboards.page(call.account, call.part(), call.query(BoardQuery))


@route("GET /v1/contests/{id}/scoreboard", public=True)
async def scoreboard(call: Call) -> web.Response:
    body = await call.services.scoreboards.as_clics(call.account, call.part(), call.query(BoardQuery))
    return web.Response(body=body, content_type="application/json")


@route("GET /v1/contests/{id}/stream")
async def follow(call: Call) -> web.StreamResponse:
    events = call.services.scoreboards.follow(call.account, call.part(), call.query(StreamQuery))
    return await stream(call, events, partial(identify, call.request))


# Clarifications


@route("GET /v1/contests/{id}/messages")
async def clarifications(call: Call) -> ClarificationList:
    after = call.query(StreamQuery).after
    return ClarificationList(call.services.clarifications.listing(call.account, call.part(), after))


@route("POST /v1/contests/{id}/messages/unread")
async def unread(call: Call) -> ClarificationList:
    return ClarificationList(await call.services.clarifications.unread(call.account, call.part()))


@route("POST /v1/contests/{id}/questions", status=201)
async def ask(call: Call) -> Clarification:
    return await call.services.clarifications.ask(
        call.account, call.part(), await call.body(NewClarification)
    )


@route("POST /v1/contests/{id}/messages", status=201)
async def tell(call: Call) -> Clarification:
    return await call.services.clarifications.tell(
        call.account, call.part(), await call.body(NewClarification)
    )
