"""What the daemon asks of a loader process."""

from pathlib import Path

from judged.errors import InputError
from judged.log import log
from judged.worker.child import OnDemand
from judged.worker.messages import Failed, Reply, Request, Snapshot, Taken, decode_reply


class Loader:
    def __init__(self, *folders: Path) -> None:
        self._process = OnDemand(decode_reply, "judged.worker.loader", *folders, idle_seconds=5)
        self.close = self._process.close

    async def ask(self, request: Request) -> Reply:
        """Raises InputError with the reason if it fails."""
        reply = await self._process.ask(request)
        if isinstance(reply, Failed):
            raise InputError(reply.reason)
        return reply

    async def take(self, request: Snapshot) -> Taken:
        taken = await self.ask(request)
        assert isinstance(taken, Taken)
        if warnings := taken.warnings:
            log("package_warning", problem=taken.problem.slug, count=len(warnings), first=warnings[0])
        return taken
