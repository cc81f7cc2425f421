"""The languages of a contest, or for practice, with their exact versions and flags."""

from aiohttp import web

from judged.http.calls import Call, Routes
from judged.web.html import page

route = Routes()


@route("GET /languages")
async def for_practice(call: Call) -> web.Response:
    return page(call, "languages", offered=await call.services.languages.listing(call.account))


@route("GET /contests/{id}/languages")
async def of_contest(call: Call) -> web.Response:
    contest = call.contest()
    offered = await call.services.languages.listing(call.account, contest.id)
    return page(call, "languages", contest=contest, offered=offered)
