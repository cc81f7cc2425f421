"""Has each statement and source converted once, away from the event loop."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

import msgspec

from judged.daemon.log import log
from judged.packages.model import Statement
from judged.web.rendering.model import LENGTH, Draft, Listing, Rendered, framed

T = TypeVar("T")
STATEMENT_SECONDS = 10
SOURCE_SECONDS = 2
LONGEST_STATEMENT_BYTES = 1 << 20
_LARGEST_FIGURE_BYTES = 16 << 20
_IDLE_SECONDS = 120


class Converter:
    """A converter process that exists only while it has work, and serves one caller at a time."""

    def __init__(self, cpu_seconds: float) -> None:
        self._command = (sys.executable, "-P", "-m", "judged.web.rendering.converter", str(cpu_seconds))
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.Handle | None = None

    async def convert(self, job: Draft | Listing) -> Rendered:
        """There is no wall clock, which would punish a busy machine: the process waits for nothing."""
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            if self._process is None or self._process.returncode is not None:
                pipe = asyncio.subprocess.PIPE
                self._process = await asyncio.create_subprocess_exec(
                    *self._command, stdin=pipe, stdout=pipe, start_new_session=True
                )
            jobs, results = self._process.stdin, self._process.stdout
            assert jobs and results
            try:
                jobs.write(framed(job))
                body = await results.readexactly(*LENGTH.unpack(await results.readexactly(LENGTH.size)))
            except asyncio.IncompleteReadError:
                await self.close()
                return Rendered("", failure="it takes too long, or too much memory")
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss)
        return msgspec.msgpack.decode(body, type=Rendered)

    async def close(self) -> None:
        if process := self._process:
            self._dismiss()
            await process.wait()

    def _dismiss(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._process = None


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


async def statement_html(converter: Converter, slug: str, statement: Statement, folder: Path) -> Rendered:
    """One that cannot be converted is shown as it was written. Its files' paths start from `folder`."""
    draft = await asyncio.to_thread(_draft, slug, statement, folder)
    if statement.files[statement.main].size > LONGEST_STATEMENT_BYTES:
        rendered = Rendered("", failure=f"it is over the limit of {LONGEST_STATEMENT_BYTES >> 20} MiB")
    else:
        rendered = await converter.convert(draft)
    if rendered.failure is None:
        return rendered
    log("statement_unformatted", problem=slug, reason=rendered.failure)
    notice = '<p class="missing">This statement could not be formatted, so here is its source.</p>'
    return Rendered(f'{notice}<pre class="prose">{escape(draft.text)}</pre>')


def _draft(slug: str, statement: Statement, folder: Path) -> Draft:
    with (folder / statement.files[statement.main].path).open("rb") as opened:
        text = opened.read(LONGEST_STATEMENT_BYTES).decode("utf-8-sig", errors="replace")
    images = {name: b"" for name in statement.files if name != statement.main}
    for name in images:
        if name.lower().endswith(".pdf") and statement.files[name].size <= _LARGEST_FIGURE_BYTES:
            images[name] = (folder / statement.files[name].path).read_bytes()
    return Draft(statement.format, text, images, f"/problems/{quote(slug)}/statement/")
