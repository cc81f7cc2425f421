"""The endpoints of the CLICS Contest API, which takes HTTP Basic authentication and has its own errors."""

import asyncio
from contextlib import aclosing, suppress
from importlib.metadata import version

from aiohttp import BasicAuth, web

from judged.api.accounts import identify
from judged.contest.clics.objects import ClicsObject
from judged.http import proxies
from judged.http.calls import DOWNLOAD, SERVICES, Call, Route, Routes, as_refusal, json_response
from judged.http.forms import read_form
from judged.http.streams import STALLED_SECONDS
from judged.schema.accounts import ANONYMOUS, LONGEST_PASSWORD, Account, Credentials
from judged.schema.clics import ClicsClarification, ClicsQuery, ClicsSubmission
from judged.services.clics import Chunks
from judged.services.exams import Visit
from judged.services.refusals import Refusal, forbidden, not_found

route = Routes()
_CONTEST = "/api/contests/{id}"
_HEADERS = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
_VERSION = "2026-01"


async def serve(route: Route, request: web.Request) -> web.StreamResponse:
    call = Call(request, request.app[SERVICES], ANONYMOUS)
    try:
        # A browser repeats a password that it was once given, also for a form on another site.
        if request.method != "GET" and "Origin" in request.headers:
            raise forbidden("a browser can only read this API")
        call = call._replace(account=route.caller(await _identify(request)))
        answer = await route.handler(call)
        response = answer if isinstance(answer, web.StreamResponse) else json_response(answer, route.status)
    except Exception as error:
        if isinstance(error, ConnectionError) or request.writer.output_size:  # too late for an answer
            raise
        response = _refused(call, as_refusal(error))
    if not response.prepared:
        response.headers.update(_HEADERS)
    return response


def _refused(call: Call, refusal: Refusal) -> web.Response:
    status, message = refusal.status, str(refusal).encode(errors="replace").decode()
    # Some clients send a password only when asked. A contest that is not public looks like none at all.
    contest = call.request.match_info.get("id")
    public = (one.id.lower() for one in call.services.contests.listing(ANONYMOUS))
    if refusal.code == "unauthenticated" or (
        status == 404 and call.account is ANONYMOUS and contest and contest.lower() not in public
    ):
        status, message = 401, "log in with your user name and password"
    response = json_response({"code": status, "message": message}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="judge", charset="UTF-8"'
    response.headers.update(refusal.headers)
    return response


def _has_password(request: web.Request) -> bool:
    return request.headers.get("Authorization", "").lower().startswith("basic ")


async def _identify(request: web.Request) -> Account | None:
    header = request.headers.get("Authorization", "")
    if not _has_password(request):
        if (account := await identify(request)) is None and header:
            raise Refusal(401, "unauthenticated", "that token is not valid")
        return account
    try:
        given = BasicAuth.decode(header, "utf-8")
    except ValueError:
        raise Refusal(401, "wrong_password", "the user name and password are not base64 of UTF-8") from None
    credentials = Credentials(given.login[:200], given.password[: LONGEST_PASSWORD + 1])
    services = request.app[SERVICES]
    account = await services.accounts.of_password(credentials, proxies.client(request))
    return await services.exams.admit(account, Visit(proxies.address(request)))


async def _send(call: Call, chunks: Chunks, content_type: str = "application/json") -> web.StreamResponse:
    """Sends at the client's pace. It stops when a service refuses, or the account or its password changes."""
    request, response = call.request, web.StreamResponse(headers=_HEADERS | {"Content-Type": content_type})

    async def caller() -> object:
        if _has_password(request):  # checking it again could put a running feed in line behind guessers
            account, hash = call.services.accounts.with_password(call.account.name)
            return account and await call.services.exams.admit(account, Visit(proxies.address(request))), hash
        return await identify(request)

    first = await caller()
    with call.services.usage.stream(call.account, proxies.client(request)):
        await response.prepare(request)
        try:
            with suppress(Refusal):
                async with aclosing(chunks):
                    async for chunk in chunks:
                        if await caller() != first:
                            break
                        async with asyncio.timeout(STALLED_SECONDS):
                            await response.write(chunk)
        except TimeoutError:
            raise ConnectionResetError from None
    return response


def _created(call: Call, kind: str, created: ClicsObject) -> web.Response:
    response = json_response(created, 201)
    response.headers["Location"] = f"{call.request.path.removesuffix(kind)}{kind}/{created['id']}"
    return response


@route("GET /api", public=True)
@route("GET /api/", public=True)
async def information(_: Call) -> ClicsObject:
    return {
        "version": _VERSION,
        "version_url": f"https://ccs-specs.icpc.io/{_VERSION}/contest_api",
        "provider": {"name": "judge", "version": version("judge")},
    }


@route("GET /api/contests", public=True)
async def contests(call: Call) -> list[ClicsObject]:
    return await call.services.clics.listing(call.account, call.query(ClicsQuery))


@route(f"GET {_CONTEST}", public=True)
async def contest(call: Call) -> ClicsObject:
    return await call.services.clics.one(call.account, call.part(), "contest", None, call.query(ClicsQuery))


@route(f"GET {_CONTEST}/state", public=True)
async def state(call: Call) -> ClicsObject:
    return await call.services.clics.one(call.account, call.part(), "state", None, ClicsQuery())


@route(f"GET {_CONTEST}/access", public=True)
async def access(call: Call) -> ClicsObject:
    return call.services.clics.access(call.account, call.part())


@route(f"GET {_CONTEST}/account", public=True)
async def account(call: Call) -> ClicsObject:
    return call.services.clics.account(call.account, call.part())


@route(f"GET {_CONTEST}/scoreboard", public=True)
async def scoreboard(call: Call) -> web.StreamResponse:
    return await _send(
        call, await call.services.clics.scoreboard(call.account, call.part(), call.query(ClicsQuery))
    )


@route(f"GET {_CONTEST}/event-feed", public=True)
async def event_feed(call: Call) -> web.StreamResponse:
    chunks = call.services.clics.feed(call.account, call.part(), call.query(ClicsQuery))
    return await _send(call, chunks, "application/x-ndjson")


@route(f"GET {_CONTEST}/submissions/{{name}}/files")
async def source(call: Call) -> web.Response:
    body = await call.services.clics.source(call.account, call.part(), call.part("name"))
    return web.Response(body=body, headers=DOWNLOAD | {"Content-Type": "application/zip"})


@route(f"POST {_CONTEST}/submissions")
async def submit(call: Call) -> web.Response:
    """Takes CLICS's JSON, or the form that DOMjudge's `submit` sends."""
    files = None
    if call.request.content_type == "multipart/form-data":
        wanted, files = await _form(call)
    else:
        wanted = await call.body(ClicsSubmission)
    return _created(
        call, "submissions", await call.services.clics.submit(call.account, call.part(), wanted, files)
    )


async def _form(call: Call) -> tuple[ClicsSubmission, dict[str, bytes]]:
    form = await read_form(call)
    wanted = ClicsSubmission(
        problem_id=form.text("problem") or form.text("problem_id"),
        language_id=form.text("language") or form.text("language_id"),
        entry_point=form.text("entry_point"),
        team_id=form.text("team_id") or None,
    )
    return wanted, form.files


@route(f"POST {_CONTEST}/clarifications")
async def clarify(call: Call) -> web.Response:
    wanted = await call.body(ClicsClarification)
    return _created(
        call, "clarifications", await call.services.clics.clarify(call.account, call.part(), wanted)
    )


@route(f"GET {_CONTEST}/{{kind}}", public=True)
async def collection(call: Call) -> web.StreamResponse:
    query, filters = call.query(ClicsQuery), call.request.query
    return await _send(
        call,
        await call.services.clics.collection(call.account, call.part(), call.part("kind"), query, filters),
    )


@route(f"GET {_CONTEST}/{{kind}}/{{name}}", public=True)
async def one(call: Call) -> ClicsObject:
    return await call.services.clics.one(
        call.account, call.part(), call.part("kind"), call.part("name"), call.query(ClicsQuery)
    )


@route("GET /team/submission/{id}", public=True)
async def result_page(call: Call) -> web.Response:
    """Where DOMjudge's `submit` tells a team to look."""
    return web.Response(status=303, headers={"Location": f"/submissions/{call.number()}"})


@route("* /api/{rest:.*}", public=True)
async def unknown(call: Call) -> web.Response:
    if call.request.method != "GET":
        raise Refusal(405, "method_not_allowed", "only submissions and clarifications can be sent, with POST")
    raise not_found("such endpoint")
