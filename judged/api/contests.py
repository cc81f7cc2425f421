"""Contests: their standings and messages, and running them."""

from contextlib import aclosing, suppress
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from judged.api.caller import identify
from judged.api.operating import send_written
from judged.api.problems import UploadQuery, received
from judged.api.routing import Call, Route, json_response
from judged.api.streams import Batches, stream
from judged.contest.problems import ProblemAddition
from judged.daemon.contests import (
    creating,
    exporting,
    importing,
    managing,
    overriding,
    problems,
    talking,
    viewing,
)
from judged.daemon.contests.following import follow
from judged.daemon.problems import showing
from judged.daemon.refusal import Refusal
from judged.daemon.submissions import views
from judged.store import contests


class _Query(Struct):
    jury: bool = False
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = viewing.PAGE
    after: Annotated[int, Meta(ge=0, lt=1 << 62)] = 0  # a message's id
    undo: bool = False


def _shown(call: Call, id: str | None = None) -> viewing.ContestView:
    return viewing.show(call.daemon, call.account, id or call.part("id"))


async def _list(call: Call) -> object:
    return {"contests": viewing.listing(call.daemon, call.account)}


async def _show(call: Call) -> object:
    return _shown(call)


async def _leaderboard(call: Call) -> object:
    query = call.query(_Query)
    return await viewing.page(
        call.daemon, call.account, call.part("id"), query.jury, query.cursor, query.limit
    )


async def _scoreboard(call: Call) -> web.Response:
    body = await viewing.scoreboard(call.daemon, call.account, call.part("id"), call.query(_Query).jury)
    return web.Response(body=body, content_type="application/json")


async def _stream(call: Call) -> web.StreamResponse:
    query = call.query(_Query)
    batches = follow(call.daemon, call.account, call.part("id"), query.jury, query.after)

    async def while_logged_in() -> Batches:
        """It lasts for hours, so it must notice a logout, a new password or a change of role."""
        with suppress(Refusal):
            async with aclosing(batches):
                async for batch in batches:
                    if await identify(call.daemon, call.request) != call.account:
                        return
                    yield batch

    return await stream(call, while_logged_in())


async def _messages(call: Call) -> object:
    return {"messages": talking.listing(call.daemon, call.account, call.part("id"), call.query(_Query).after)}


async def _unread(call: Call) -> object:
    return {"messages": await talking.unread(call.daemon, call.account, call.part("id"))}


async def _ask(call: Call) -> web.Response:
    letter = await call.body(talking.Letter)
    return json_response(await talking.ask(call.daemon, call.account, call.part("id"), letter), 201)


async def _tell(call: Call) -> web.Response:
    letter = await call.body(talking.Letter)
    return json_response(await talking.tell(call.daemon, call.account, call.part("id"), letter), 201)


async def _draft(call: Call) -> web.Response:
    contest = await creating.draft(call.daemon, call.account, await call.body(creating.Draft))
    return json_response(_shown(call, contest.id), 201)


async def _upload(call: Call) -> showing.Summary:
    id, name, time_limit_ms = call.part("id"), call.part("slug"), call.query(UploadQuery).time_limit_ms
    async with received(call, name) as archive:
        return showing.summary(
            await problems.upload(call.daemon, call.account, id, name, archive, time_limit_ms)
        )


async def _add_problem(call: Call) -> object:
    return await problems.add(call.daemon, call.account, call.part("id"), await call.body(ProblemAddition))


async def _withdraw_problem(call: Call) -> object:
    return await problems.withdraw(call.daemon, call.account, call.part("id"), call.part("slug"))


async def _languages(call: Call) -> object:
    return {
        "languages": [{"id": one.id, "name": one.name} for one in await call.daemon.toolchains.installed()]
    }


async def _try_language(call: Call) -> object:
    await creating.try_language(call.daemon, call.part("language"))
    return {"works": call.part("language")}


async def _open(call: Call) -> object:
    await creating.open_draft(call.daemon, call.account, call.part("id"), await call.body(dict[str, Any]))
    return _shown(call)


async def _edit(call: Call) -> object:
    await managing.edit(call.daemon, call.account, call.part("id"), await call.body(dict[str, Any]))
    return _shown(call)


async def _thaw(call: Call) -> object:
    await managing.thaw(call.daemon, call.account, call.part("id"), call.query(_Query).undo)
    return _shown(call)


async def _release(call: Call) -> object:
    await managing.release(call.daemon, call.account, call.part("id"))
    return _shown(call)


async def _accept_toolchains(call: Call) -> object:
    return {"changed": await managing.accept_toolchains(call.daemon, call.account, call.part("id"))}


async def _delete(call: Call) -> object:
    return await creating.delete(call.daemon, call.account, call.part("id"))


async def _teams(call: Call) -> object:
    return {"teams": await managing.team_list(call.daemon, call.account, call.part("id"))}


async def _import_teams(call: Call) -> object:
    request = await call.body(importing.Request)
    return await importing.import_teams(call.daemon, call.account, call.part("id"), request)


async def _edit_team(call: Call) -> object:
    wanted = await call.body(managing.TeamEdit)
    return await managing.edit_team(call.daemon, call.account, call.part("id"), call.part("team"), wanted)


async def _override(call: Call) -> views.SubmissionView:
    await overriding.override(call.daemon, call.account, call.number(), await call.body(overriding.Override))
    return views.view(call.daemon, call.account, views.find(call.daemon, call.account, call.number()))


async def _log(call: Call) -> object:
    return {"log": await call.daemon.db.read(lambda db: contests.log(db, call.part("id")))}


async def _sources(call: Call) -> web.StreamResponse:
    writer = exporting.sources(call.daemon, call.account, call.part("id"))
    return await send_written(call, "application/json", writer)


async def _export(call: Call) -> web.StreamResponse:
    writer = await exporting.export(call.daemon, call.account, call.part("id"))
    return await send_written(call, "application/zip", writer)


_ONE = "/v1/contests/{id}"
ROUTES = (
    Route("GET", "/v1/contests", "contestant", _list),
    Route("GET", _ONE, "contestant", _show),
    Route("GET", f"{_ONE}/leaderboard", "contestant", _leaderboard, public=True),
    Route("GET", f"{_ONE}/scoreboard", "contestant", _scoreboard, public=True),
    Route("GET", f"{_ONE}/stream", "contestant", _stream),
    Route("GET", f"{_ONE}/messages", "contestant", _messages),
    Route("POST", f"{_ONE}/messages/unread", "contestant", _unread),
    Route("POST", f"{_ONE}/questions", "contestant", _ask),
    Route("POST", f"{_ONE}/messages", "jury", _tell),
    Route("GET", f"{_ONE}/teams", "jury", _teams),
    Route("GET", f"{_ONE}/sources", "jury", _sources),
    Route("POST", "/v1/contests", "admin", _draft),
    Route("PUT", f"{_ONE}/problems/{{slug}}", "admin", _upload),
    Route("POST", f"{_ONE}/problems", "admin", _add_problem),
    Route("DELETE", f"{_ONE}/problems/{{slug}}", "admin", _withdraw_problem),
    Route("POST", f"{_ONE}/open", "admin", _open),
    Route("PATCH", _ONE, "admin", _edit),
    Route("DELETE", _ONE, "admin", _delete),
    Route("POST", f"{_ONE}/thaw", "admin", _thaw),
    Route("POST", f"{_ONE}/release", "admin", _release),
    Route("POST", f"{_ONE}/accept-toolchains", "admin", _accept_toolchains),
    Route("POST", f"{_ONE}/teams", "admin", _import_teams),
    Route("PATCH", f"{_ONE}/teams/{{team}}", "admin", _edit_team),
    Route("GET", f"{_ONE}/log", "admin", _log),
    Route("GET", f"{_ONE}/export", "admin", _export),
    Route("POST", "/v1/submissions/{id}/override", "admin", _override),
    Route("GET", "/v1/languages", "contestant", _languages),
    Route("POST", "/v1/languages/{language}/try", "admin", _try_language),
)
