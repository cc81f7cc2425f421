"""A contest's problems, and its clarifications."""

from aiohttp import web

from judged.contest.model import Clarification
from judged.http.calls import Call, Routes
from judged.http.streams import Batches
from judged.schema.contests import LONGEST_CLARIFICATION, NewClarification
from judged.services import permissions
from judged.services.submissions import whole_number
from judged.web.html import fragment, list_page, page, path, redirect
from judged.web.live import AUDIENCES, live
from judged.web.session import FORM

route = Routes()
_THREADS = 100  # to a page
_NOTICES = 20  # the most that one event tells of


@route("GET /contests/{id}")
async def overview(call: Call) -> web.Response:
    results = await call.services.scoreboards.own_results(call.account, call.part())
    contest = call.services.contests.show(call.account, call.part())
    return page(
        call,
        "contest",
        contest=contest,
        results=results,
        admitted=call.services.contests.admits(call.account, contest),
    )


@route("GET /contests/{id}/clarifications")
async def clarifications(call: Call) -> web.Response:
    contest = call.services.contests.show(call.account, call.part())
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
    form = call.request[FORM]
    return NewClarification(
        text=form.text("text"),
        problem_id=form.text("problem") or None,
        reply_to=whole_number(form.text("reply_to"), "question") if form.text("reply_to") else None,
        everyone=form.text("to") == "everyone",
    )


@route("POST /contests/{id}/questions")
async def ask(call: Call) -> web.Response:
    await call.services.clarifications.ask(call.account, call.part(), _written(call))
    return redirect(path("contests", call.part(), "clarifications"))


@route("POST /contests/{id}/messages")
async def tell(call: Call) -> web.Response:
    await call.services.clarifications.tell(call.account, call.part(), _written(call))
    return redirect(path("contests", call.part(), "clarifications"))


@route("GET /contests/{id}/live")
async def follow(call: Call) -> web.StreamResponse:
    """The contest's clock, and the latest of what the other side has said that still waits for the viewer."""
    services, viewer, id = call.services, call.account, call.part()
    signal = services.clarifications.signal(viewer, id)

    async def batches() -> Batches:
        notices: dict[int | None, tuple[int, str, str]] = {}
        last, told = 0, None
        async for _ in call.request.app[AUDIENCES].steps(signal):
            contest = services.contests.show(viewer, id)
            new = (
                services.clarifications.listing(viewer, id, last)
                if call.services.contests.admits(call.account, contest)
                else []
            )
            for message in new:
                notices.pop(message.reply_to, None)
                if (message.kind == "question") == permissions.is_jury(viewer, contest.id):
                    notices[message.id] = message.id, message.kind, message.text[:200]
                last = message.id
            clock = str(fragment("clock", contest=contest))
            news = {"clock": clock, "messages": list(notices.values())[-_NOTICES:]}
            # A change of the problems is news too, for the page that lists them.
            shown = clock, contest.problems
            yield [("news", news), ("now", services.clock())] if new or shown != told else []
            told = shown

    return await live(call, batches())
