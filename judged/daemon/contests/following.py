"""The events of one contest, for one viewer."""

import asyncio
from collections.abc import AsyncGenerator

from judged.daemon.contests import access, talking, viewing
from judged.daemon.core import Daemon
from judged.store import contests
from judged.store.accounts import Account

_GAP_SECONDS = 0.2  # between two batches for one viewer, however fast verdicts come
_QUIET_SECONDS = 15


def follow(
    daemon: Daemon, viewer: Account, id: str, jury: bool = False, after: int = 0
) -> AsyncGenerator[list[tuple[str, object]]]:
    """`standings` at once and whenever that view changes, and `message` for each after the given id.

    An empty list says that nothing is new. It ends when the daemon stops or the contest is deleted.
    """
    signals = viewing.standings_signal(daemon, viewer, id, jury), talking.signal(daemon, viewer, id)

    async def batches(after: int) -> AsyncGenerator[list[tuple[str, object]]]:
        told = -1
        while not daemon.closing.is_set() and (contest := contests.get(daemon.db.reader, id)):
            seen = [signal.count for signal in signals]
            events: list[tuple[str, object]] = [("standings", {"version": contest.version})] * (
                seen[0] != told
            )
            told = seen[0]
            if viewer.has("jury") or access.takes_part(daemon.db.reader, viewer, contest):
                for message in talking.listing(daemon, viewer, id, after):
                    events.append(("message", message))
                    after = message.id
            yield events
            await asyncio.sleep(_GAP_SECONDS * bool(events))
            waits = [
                asyncio.create_task(signal.wait(count)) for signal, count in zip(signals, seen, strict=True)
            ]
            try:
                await asyncio.wait(waits, timeout=_QUIET_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()

    return batches(after)
