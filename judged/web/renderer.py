"""Statements and sources as HTML, each converted once and away from the event loop."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

import msgspec
from aiohttp import web
from markupsafe import Markup

from judged.log import log
from judged.packages.model import Statement
from judged.services.events import Event, Events
from judged.services.problems import ServedProblem
from judged.statements.model import LONGEST_STATEMENT_BYTES, Draft, Listing, Rendered, draft_of
from judged.web.html import SharedPage
from judged.worker.child import OnDemand
from judged.worker.messages import Failed

T = TypeVar("T")

_STATEMENT_SECONDS = 10
_SOURCE_SECONDS = 2
_HIGHLIGHTED_FILES = 10
# Colours are a nicety: past either of these, a source is shown without them.
_PATIENCE_SECONDS = 1
_MOST_WAITING = 16


class Once(Generic[T]):
    """The results of recent work. Callers who come while it is going on share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: OrderedDict[Hashable, asyncio.Future[T]] = OrderedDict()

    def unfinished(self) -> int:
        return sum(not task.done() for task in self._tasks.values())

    async def get(self, key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
        task = self._tasks.get(key)
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._tasks[key] = asyncio.ensure_future(make())
        self._tasks.move_to_end(key)
        if len(self._tasks) > self._most:
            self._tasks.popitem(last=False)
        # Shielded, so that a caller who leaves does not take it from the others.
        return task.result() if task.done() else await asyncio.shield(task)

    def clear(self) -> None:
        self._tasks.clear()


class Renderer:
    def __init__(self, events: Events) -> None:
        self.bodies: Once[Markup] = Once(128)  # of problem pages, by the problem's version
        self.pages: Once[SharedPage] = Once(128)  # likewise, and by all that viewers see differently
        # Two processes, so that no contestant's source can keep a statement waiting.
        self._for_statements, self._for_sources = Converter(_STATEMENT_SECONDS), Converter(_SOURCE_SECONDS)
        self._statements: Once[Rendered] = Once(128)  # by the problem's version
        self._sources: Once[list[Rendered]] = Once(64)  # by submission
        events.listeners.append(self._heard)

    async def statement(self, served: ServedProblem) -> Rendered:
        written = served.problem.statement
        if written is None or written.format == "pdf":
            return Rendered("")
        convert = partial(
            statement_html, self._for_statements, served.version.problem, written, served.folder
        )
        return await self._statements.get(served.version.id, convert)

    async def sources(self, submission_id: int, listings: list[Listing]) -> list[Markup]:
        """Each file of a submission, in colour if that is done soon enough."""
        coloured: list[Rendered] = []
        if self._sources.unfinished() < _MOST_WAITING:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    coloured = await self._sources.get(submission_id, partial(self._colour, listings))
        return [
            Markup(done.html if done and done.html else escape(listing.text))
            for listing, done in zip_longest(listings, coloured)
        ]

    async def close(self) -> None:
        await self._for_statements.close()
        await self._for_sources.close()

    async def _colour(self, listings: list[Listing]) -> list[Rendered]:
        """Colours files up to the first that fails, which bounds what one submission can cost."""
        done = []
        for listing in listings[:_HIGHLIGHTED_FILES]:
            done.append(await self._for_sources.convert(listing))
            if done[-1].failure:
                break
        return done

    def _heard(self, events: Sequence[Event]) -> None:
        """Forgets everything when something may have been deleted."""
        if any(event.kind == "results" for event in events):
            for kept in self.bodies, self.pages, self._statements, self._sources:
                kept.clear()


RENDERER = web.AppKey("renderer", Renderer)


class Converter:
    """A process that converts other people's text, which can take any time."""

    def __init__(self, cpu_seconds: float) -> None:
        decode = msgspec.msgpack.Decoder(Rendered).decode
        self._child = OnDemand(decode, "judged.web.converter", cpu_seconds, idle_seconds=120)

    async def convert(self, job: Draft | Listing) -> Rendered:
        """Converts one text. Only its CPU time is limited, since a wall clock would punish a busy machine."""
        reply = await self._child.ask(job)
        return (
            Rendered("", failure="it takes too long, or too much memory")
            if isinstance(reply, Failed)
            else reply
        )

    async def close(self) -> None:
        await self._child.close()


async def statement_html(converter: Converter, slug: str, statement: Statement, folder: Path) -> Rendered:
    """The statement as HTML, or as it was written if that fails. Its files' paths start from `folder`."""
    draft = await asyncio.to_thread(draft_of, statement, folder, f"/problems/{quote(slug)}/statement/")
    if statement.files[statement.main].size > LONGEST_STATEMENT_BYTES:
        rendered = Rendered("", failure=f"it is over the limit of {LONGEST_STATEMENT_BYTES >> 20} MiB")
    else:
        rendered = await converter.convert(draft)
    if rendered.failure is None:
        return rendered
    log("statement_unformatted", problem=slug, reason=rendered.failure)
    notice = '<p class="missing">This statement could not be formatted, so here is its source.</p>'
    return Rendered(f'{notice}<pre class="prose">{escape(draft.text)}</pre>')
