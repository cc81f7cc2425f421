"""A contest's problems, and its clarifications."""

from aiohttp import web

from judged.contest.model import Clarification
from judged.http.calls import Call, Routes
from judged.http.forms import FORM
from judged.schema.contests import LONGEST_CLARIFICATION, NewClarification
from judged.services import permissions
from judged.web.html import done, list_page, page

route = Routes()
_THREADS = 100  # to a page


@route("GET /contests/{id}")
async def overview(call: Call) -> web.Response:
    results = await call.services.scoreboards.own_results(call.account, call.part())
    contest = call.contest()
    return page(
        call,
        "contest",
        contest=contest,
        results=results,
        grade=await call.services.courses.own_grade(call.account, contest.id) if contest.my_team else None,
        admitted=call.services.contests.admits(call.account, contest),
    )


@route("GET /contests/{id}/clarifications")
async def clarifications(call: Call) -> web.Response:
    contest = call.contest()
    threads = _threads(call.services.clarifications.listing(call.account, contest.id))
    if permissions.is_jury(call.account, contest.id):  # what waits for an answer comes first
        threads.sort(key=lambda thread: thread[0].kind != "question" or thread[0].answered)
    shown = list_page(call, threads, _THREADS)
    teams = call.services.clarifications.team_names(contest.id, (thread[0] for thread in shown.rows))
    return page(
        call, "clarifications", contest=contest, threads=shown, teams=teams, longest=LONGEST_CLARIFICATION
    )


def _threads(messages: list[Clarification]) -> list[list[Clarification]]:
    """Each question with its answers, latest first. An answer to another team's question stands alone."""
    threads: dict[int | None, list[Clarification]] = {}
    for message in messages:
        threads.setdefault(message.reply_to if message.reply_to in threads else message.id, []).append(
            message
        )
    return sorted(threads.values(), key=lambda thread: -thread[-1].id)


def _written(call: Call) -> NewClarification:
    return call.request[FORM].read(NewClarification, "text", "problem_id", "reply_to", "everyone", "key")


@route("POST /contests/{id}/questions")
async def ask(call: Call) -> web.Response:
    await call.services.clarifications.ask(call.account, call.part(), _written(call))
    return done(call, "Your question is sent.")


@route("POST /contests/{id}/messages")
async def tell(call: Call) -> web.Response:
    await call.services.clarifications.tell(call.account, call.part(), _written(call))
    return done(call, "Sent.")
