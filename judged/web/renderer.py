"""Has statements and sources converted away from the event loop."""

import asyncio
from html import escape
from pathlib import Path
from urllib.parse import quote

import msgspec

from judged.log import log
from judged.packages.model import Statement
from judged.source import unmarked
from judged.statements.model import Draft, Listing, Rendered
from judged.worker.child import OnDemand
from judged.worker.messages import Failed

STATEMENT_SECONDS = 10
SOURCE_SECONDS = 2
LONGEST_STATEMENT_BYTES = 1 << 20
_LARGEST_FIGURE_BYTES = 16 << 20


class Converter:
    def __init__(self, cpu_seconds: float) -> None:
        decode = msgspec.msgpack.Decoder(Rendered).decode
        self._child = OnDemand(decode, "judged.web.converter", cpu_seconds, idle_seconds=120)

    async def convert(self, job: Draft | Listing) -> Rendered:
        """There is no wall clock, which would punish a busy machine: the process waits for nothing."""
        reply = await self._child.ask(job)
        return (
            Rendered("", failure="it takes too long, or too much memory")
            if isinstance(reply, Failed)
            else reply
        )

    async def close(self) -> None:
        await self._child.close()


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
        text = unmarked(opened.read(LONGEST_STATEMENT_BYTES)).decode(errors="replace")
    images = {name: b"" for name in statement.files if name != statement.main}
    for name in images:
        if name.lower().endswith(".pdf") and statement.files[name].size <= _LARGEST_FIGURE_BYTES:
            images[name] = (folder / statement.files[name].path).read_bytes()
    return Draft(statement.format, text, images, f"/problems/{quote(slug)}/statement/")
