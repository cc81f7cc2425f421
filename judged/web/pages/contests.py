"""A contest's problems, and its clarifications."""

from collections import defaultdict

from aiohttp import web

from judged.api.routing import Call, Route, whole_number
from judged.api.streams import Batches
from judged.contest.model import Message
from judged.daemon.contests import access, talking, viewing
from judged.store import teams
from judged.web.forms import FORM
from judged.web.html import fragment, page, path, redirect
from judged.web.live import live
from judged.web.shared import SHARED

_NOTICES = 20  # the most that one event tells of


def _admitted(call: Call, contest: viewing.ContestView) -> bool:
    return call.account.has("jury") or access.takes_part(call.daemon.db.reader, call.account, contest)


async def _overview(call: Call) -> web.Response:
    results = await viewing.own_results(call.daemon, call.account, call.part("id"))
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    return page(call, "contest", contest=contest, results=results, admitted=_admitted(call, contest))


async def _clarifications(call: Call) -> web.Response:
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    messages = talking.listing(call.daemon, call.account, contest.id)
    questions = {message.id for message in messages if message.kind == "question"}
    answers: dict[int | None, list[Message]] = defaultdict(list)
    for message in messages:
        answers[message.reply_to if message.reply_to in questions else None].append(message)
    threads = [(first, answers[first.id]) for first in answers[None]]
    threads.sort(key=lambda thread: -(thread[1] or thread[:1])[-1].id)  # the last one spoken in is first
    if call.account.has("jury"):
        threads.sort(key=lambda thread: thread[0].kind != "question" or thread[0].answered)
    askers = {message.team_id for message in messages if message.team_id}
    names = {id: team.name for id in askers if (team := teams.get(call.daemon.db.reader, contest.id, id))}
    return page(
        call, "clarifications", contest=contest, threads=threads, names=names, longest=talking.LONGEST_TEXT
    )


def _letter(call: Call) -> talking.Letter:
    form = call.request[FORM]
    return talking.Letter(
        text=form.text("text"),
        problem_id=form.text("problem") or None,
        reply_to=whole_number(form.text("reply_to"), "question") if form.text("reply_to") else None,
        everyone=form.text("to") == "everyone",
    )


async def _ask(call: Call) -> web.Response:
    await talking.ask(call.daemon, call.account, call.part("id"), _letter(call))
    return redirect(path("contests", call.part("id"), "clarifications"))


async def _tell(call: Call) -> web.Response:
    await talking.tell(call.daemon, call.account, call.part("id"), _letter(call))
    return redirect(path("contests", call.part("id"), "clarifications"))


def _news(call: Call) -> object:
    """The contest's clock, and the latest of what the other side has said."""
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    messages = talking.listing(call.daemon, call.account, contest.id) if _admitted(call, contest) else []
    jury = call.account.has("jury")
    theirs = [
        message for message in messages if (message.kind == "question") == jury and not message.answered
    ]
    return {
        "clock": str(fragment("clock", contest=contest)),
        "messages": [(message.id, message.kind, message.text[:200]) for message in theirs[-_NOTICES:]],
        "count": len(messages),
    }


async def _live(call: Call) -> web.StreamResponse:
    daemon, signal = call.daemon, talking.signal(call.daemon, call.account, call.part("id"))

    async def batches() -> Batches:
        told = None
        async for _ in call.request.app[SHARED].audience(signal).steps():
            news = _news(call)
            yield [] if news == told else [("news", news), ("now", daemon.clock())]
            told = news

    return await live(call, batches())


ROUTES = (
    Route("GET", "/contests/{id}", "contestant", _overview),
    Route("GET", "/contests/{id}/live", "contestant", _live),
    Route("GET", "/contests/{id}/clarifications", "contestant", _clarifications),
    Route("POST", "/contests/{id}/questions", "contestant", _ask),
    Route("POST", "/contests/{id}/messages", "jury", _tell),
)
