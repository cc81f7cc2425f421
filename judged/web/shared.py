"""What is worked out once and then served to everyone who may see it."""

from functools import cache, partial

from aiohttp import web

from judged.daemon.core import Daemon
from judged.statements.model import Rendered
from judged.web.boards import Sheet
from judged.web.html import Stencil
from judged.web.live import Audience
from judged.web.once import Once
from judged.web.renderer import SOURCE_SECONDS, STATEMENT_SECONDS, Converter


class Shared:
    def __init__(self, daemon: Daemon) -> None:
        # Two processes, so that no contestant's source can keep a statement waiting.
        self.statement_converter = Converter(STATEMENT_SECONDS)
        self.source_converter = Converter(SOURCE_SECONDS)
        self.statements: Once[Rendered] = Once(128)  # by the problem's version
        self.problems: Once[Stencil] = Once(256)  # by all that they are drawn from
        self.sources: Once[list[Rendered]] = Once(64)  # by submission
        self.sheet = cache(partial(Sheet, daemon))  # by signal and first row
        self.audience = cache(partial(Audience, daemon))  # by signal

    async def close(self) -> None:
        await self.statement_converter.close()
        await self.source_converter.close()


SHARED = web.AppKey("shared", Shared)
