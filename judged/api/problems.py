"""The endpoints for problems and languages."""

from aiohttp import web

from judged.http.calls import DOWNLOAD, Call, Routes, json_response
from judged.schema.problems import (
    DeletedProblem,
    LanguageList,
    ProblemList,
    ProblemQuery,
    ProblemSummary,
    VersionList,
    WorkingLanguage,
)

route = Routes()


@route("GET /v1/problems")
async def listing(call: Call) -> ProblemList:
    return call.services.problems.listing(call.account)


@route("GET /v1/problems/{slug}")
async def show(call: Call) -> web.Response:
    problems = call.services.problems
    served = await problems.find_meant(call.account, call.part("slug"), call.query(ProblemQuery).contest_id)
    allowed = (*served.contest.languages, served.contest.image[-12:]) if served.contest else ()
    tag = "-".join(filter(None, (str(served.version.number), served.version.digest[:16], *allowed)))
    if any(known.value in (tag, "*") for known in call.request.if_none_match or ()):
        response = web.Response(status=304)
    else:
        response = json_response(await problems.describe(served))
    response.etag = tag
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@route("GET /v1/problems/{slug}/files/{name:.+}")
async def download(call: Call) -> web.FileResponse:
    path = await call.services.problems.public_file(call.account, call.part("slug"), call.part("name"))
    return web.FileResponse(path, headers=DOWNLOAD)


@route("GET /v1/problems/{slug}/versions")
async def versions(call: Call) -> VersionList:
    return VersionList(await call.services.problems.history(call.account, call.part("slug")))


@route("POST /v1/problems/{slug}/publish")
async def publish(call: Call) -> ProblemSummary:
    return await call.services.problems.publish(call.account, call.part("slug"))


@route("PUT /v1/problems/{slug}")
async def upload(call: Call) -> ProblemSummary:
    return await call.services.problems.upload(call.account, call.part("slug"), call.upload())


@route("DELETE /v1/problems/{slug}")
async def delete(call: Call) -> DeletedProblem:
    await call.services.problems.delete(call.account, call.part("slug"))
    return DeletedProblem(call.part("slug"))


@route("GET /v1/languages")
async def languages(call: Call) -> LanguageList:
    contest_id = call.query(ProblemQuery).contest_id
    return LanguageList(await call.services.languages.listing(call.account, contest_id))


@route("POST /v1/languages/{language}/try")
async def try_language(call: Call) -> WorkingLanguage:
    contest_id = call.query(ProblemQuery).contest_id
    await call.services.languages.try_out(call.account, call.part("language"), contest_id)
    return WorkingLanguage(call.part("language"))
