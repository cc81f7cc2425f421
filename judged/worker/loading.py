"""What the daemon asks of a loader process, which reads packages so that the event loop never does."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.errors import InputError
from judged.log import log
from judged.packages.model import Package, Problem
from judged.sandbox import SandboxName
from judged.worker.child import OnDemand
from judged.worker.messages import Failed, Tagged


class Scan(Tagged, frozen=True):
    root: bytes  # paths travel as bytes, since a folder's name need not be UTF-8


class Found(Tagged, frozen=True):
    stamps: dict[bytes, str]  # by package


class Snapshot(Tagged, frozen=True):
    path: bytes
    root: bytes | None = None  # the problems folder, if the package lies there
    slug: str | None = None  # in place of the package's own
    time_limit_ms: int | None = None  # where the package states none
    infer: bool = True  # the time limit, where there is still none


class Taken(Tagged, frozen=True):
    problem: Problem  # its files are stored and named by hash, unless it still lacks a time limit
    stamp: str  # of the package, just afterwards
    warnings: tuple[str, ...] = ()
    untimed: Package | None = None  # what a worker needs to infer the time limit


class Mend(Tagged, frozen=True):
    """Asks for the store's damaged files to be copied in again, from a package that has them."""

    path: bytes
    hashes: frozenset[str]


LoaderRequest = Scan | Snapshot | Mend
_decode = msgspec.msgpack.Decoder(Found | Taken | Failed).decode


class Loader:
    """Its process exists only while it has work. `infer` has a worker find a package's time limit."""

    def __init__(self, store: Path, backend: SandboxName, infer: Callable[[Package], Awaitable[int]]) -> None:
        self._process = OnDemand[Found | Taken](
            _decode, "judged.worker.loader", store, backend, idle_seconds=5
        )
        self._infer = infer
        self.close = self._process.close

    async def ask(self, request: LoaderRequest) -> Found | Taken:
        """The loader's reply. Raises InputError with the reason if it fails."""
        reply = await self._process.ask(request)
        if isinstance(reply, Failed):
            raise InputError(reply.reason)
        return reply

    async def take(self, request: Snapshot) -> Taken:
        """Reads a package and stores its files."""
        taken = await self.ask(request)
        assert isinstance(taken, Taken)
        if warnings := taken.warnings:
            log("package_warning", problem=taken.problem.slug, count=len(warnings), first=warnings[0])
        if taken.untimed:
            limits = replace(taken.problem.limits, time_ms=await self._infer(taken.untimed))
            return replace(taken, problem=replace(taken.problem, limits=limits), untimed=None)
        return taken
