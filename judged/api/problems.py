"""Reading and publishing problems."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from judged.api.routing import Call, Route, json_response
from judged.daemon.contests import access, viewing
from judged.daemon.problems import publishing, showing
from judged.daemon.refusal import not_found, too_large
from judged.store import versions

MAX_UPLOAD_BYTES = 4 << 30
# A package's files are other people's text: a browser may save them, but not run them.
DOWNLOAD = {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": "attachment",
    "X-Content-Type-Options": "nosniff",
}


class UploadQuery(Struct):
    time_limit_ms: Annotated[int, Meta(ge=1, le=3_600_000)] | None = None


class _Context(Struct):
    contest_id: str | None = None


async def _list(call: Call) -> object:
    waiting = {"waiting": showing.waiting(call.daemon)} if call.account.has("admin") else {}
    return {"problems": showing.listing(call.daemon, call.account), **waiting}


async def _show(call: Call) -> web.Response:
    daemon, name = call.daemon, call.part("slug")
    id = call.query(_Context).contest_id or daemon.policy.contest_meant(call.account, name)
    contest = viewing.show(daemon, call.account, id) if id else None  # without what the caller may not know
    slug = access.problem_of(contest, name).id if contest else name
    version = await showing.find(daemon, call.account, slug)
    languages = contest.languages if contest else ()
    tag = "-".join((str(version.number), version.digest[:16], *languages))
    if any(known.value in (tag, "*") for known in call.request.if_none_match or ()):
        response = web.Response(status=304)
    else:
        response = json_response(await showing.describe(daemon, version, languages))
    response.etag = tag
    response.headers["Cache-Control"] = "private, no-cache"
    return response


async def download(call: Call) -> web.FileResponse:
    version = await showing.find(call.daemon, call.account, call.part("slug"))
    file = showing.public_files(call.daemon.catalog.problem(version.id)).get(call.part("name"))
    if file is None:
        raise not_found(f"file {call.part('name')}")
    return web.FileResponse(call.daemon.data.snapshots / file.path, headers=DOWNLOAD)


async def _versions(call: Call) -> object:
    current = await showing.find(call.daemon, call.account, call.part("slug"))
    found = versions.history(call.daemon.db.reader, current.problem)
    return {
        "versions": [{"version": v.number, "digest": v.digest, "created_ms": v.created_ms} for v in found]
    }


async def _publish(call: Call) -> showing.Summary:
    return showing.summary(await publishing.publish_folder(call.daemon, call.account, call.part("slug")))


@asynccontextmanager
async def received(call: Call, slug: str) -> AsyncIterator[Path]:
    """The request's body, as a zip file in the spool."""
    publishing.check_slug(slug)
    with tempfile.TemporaryDirectory(dir=call.daemon.data.spool) as spool:
        archive = Path(spool, f"{slug}.zip")
        with archive.open("wb") as file:
            async for chunk in call.request.content.iter_chunked(1 << 20):
                if max(call.request.content_length or 0, file.tell() + len(chunk)) > MAX_UPLOAD_BYTES:
                    raise too_large(f"the package is over the limit of {MAX_UPLOAD_BYTES >> 30} GiB")
                call.daemon.limits.check_disk()
                await asyncio.to_thread(file.write, chunk)
        yield archive


async def _upload(call: Call) -> showing.Summary:
    slug, query = call.part("slug"), call.query(UploadQuery)
    async with received(call, slug) as archive:
        return showing.summary(
            await publishing.publish_upload(call.daemon, call.account, slug, archive, query.time_limit_ms)
        )


async def _delete(call: Call) -> object:
    await publishing.delete(call.daemon, call.account, call.part("slug"))
    return {"deleted": call.part("slug")}


ROUTES = (
    Route("GET", "/v1/problems", "contestant", _list),
    Route("GET", "/v1/problems/{slug}", "contestant", _show),
    Route("GET", "/v1/problems/{slug}/files/{name:.+}", "contestant", download),
    Route("GET", "/v1/problems/{slug}/versions", "jury", _versions),
    Route("POST", "/v1/problems/{slug}/publish", "admin", _publish),
    Route("PUT", "/v1/problems/{slug}", "admin", _upload),
    Route("DELETE", "/v1/problems/{slug}", "admin", _delete),
)
