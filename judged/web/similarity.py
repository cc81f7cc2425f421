"""A contest's similar submissions, for the jury."""

from aiohttp import web

from judged.http.calls import Call, Routes
from judged.web.html import page, path, redirect

route = Routes()
# The report is the file that `judge similar --html` writes, with its styles inside and no script.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'"


@route("GET /contests/{id}/similar")
async def pairs(call: Call) -> web.Response:
    job = await call.services.similarity.latest(call.account, call.part())
    return page(call, "similar", contest=call.contest(), job=job)


@route("POST /contests/{id}/similar")
async def compare_again(call: Call) -> web.Response:
    await call.services.similarity.latest(call.account, call.part(), again=True)
    return redirect(path("contests", call.part(), "similar"))


@route("GET /contests/{id}/similar/report")
async def report(call: Call) -> web.Response:
    job = await call.services.similarity.latest(call.account, call.part())
    if job.report is None:
        return redirect(path("contests", call.part(), "similar"))
    headers = {"Content-Security-Policy": _REPORT_POLICY}
    return web.Response(body=job.report.page, content_type="text/html", charset="utf-8", headers=headers)
