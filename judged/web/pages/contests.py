"""A contest's problems, and its clarifications."""

from aiohttp import web

from judged.api.routing import Call, Route, whole_number
from judged.api.streams import Batches
from judged.contest.model import Clarification
from judged.daemon.contests import access, talking, viewing
from judged.web.forms import FORM
from judged.web.html import fragment, page, path, redirect
from judged.web.live import live
from judged.web.pages import portion, team_names
from judged.web.shared import SHARED

_THREADS = 100  # to a page
_NOTICES = 20  # the most that one event tells of


def _admitted(call: Call, contest: viewing.ContestView) -> bool:
    return call.account.has("jury") or access.takes_part(call.daemon.db.reader, call.account, contest)


async def _overview(call: Call) -> web.Response:
    results = await viewing.own_results(call.daemon, call.account, call.part("id"))
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    return page(call, "contest", contest=contest, results=results, admitted=_admitted(call, contest))


async def _clarifications(call: Call) -> web.Response:
    contest = viewing.show(call.daemon, call.account, call.part("id"))
    threads = _threads(talking.listing(call.daemon, call.account, contest.id))
    if call.account.has("jury"):  # what waits for an answer comes first
        threads.sort(key=lambda thread: thread[0].kind != "question" or thread[0].answered)
    shown = portion(call, threads, _THREADS)
    teams = team_names(call, ((contest.id, thread[0].team_id) for thread in shown.rows))
    return page(
        call, "clarifications", contest=contest, threads=shown, teams=teams, longest=talking.LONGEST_TEXT
    )


def _threads(messages: list[Clarification]) -> list[list[Clarification]]:
    """The last one spoken in is first. An answer to another team's question stands alone."""
    threads: dict[int | None, list[Clarification]] = {}
    for message in messages:
        threads.setdefault(message.reply_to if message.reply_to in threads else message.id, []).append(
            message
        )
    return sorted(threads.values(), key=lambda thread: -thread[-1].id)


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


async def _live(call: Call) -> web.StreamResponse:
    """The contest's clock, and the latest of what the other side has said that still waits for the viewer."""
    daemon, viewer, id = call.daemon, call.account, call.part("id")
    signal = talking.signal(daemon, viewer, id)

    async def batches() -> Batches:
        notices: dict[int | None, tuple[int, str, str]] = {}
        last, told = 0, None
        async for _ in call.request.app[SHARED].audience(signal).steps():
            contest = viewing.show(daemon, viewer, id)
            new = talking.listing(daemon, viewer, id, last) if _admitted(call, contest) else []
            for message in new:
                notices.pop(message.reply_to, None)
                if (message.kind == "question") == viewer.has("jury"):
                    notices[message.id] = message.id, message.kind, message.text[:200]
                last = message.id
            clock = str(fragment("clock", contest=contest))
            news = {"clock": clock, "messages": list(notices.values())[-_NOTICES:]}
            # A change of the problems is news too, for the page that lists them.
            shown = clock, contest.problems
            yield [("news", news), ("now", daemon.clock())] if new or shown != told else []
            told = shown

    return await live(call, batches())


ROUTES = (
    Route("GET", "/contests/{id}", "contestant", _overview),
    Route("GET", "/contests/{id}/live", "contestant", _live),
    Route("GET", "/contests/{id}/clarifications", "contestant", _clarifications),
    Route("POST", "/contests/{id}/questions", "contestant", _ask),
    Route("POST", "/contests/{id}/messages", "jury", _tell),
)
