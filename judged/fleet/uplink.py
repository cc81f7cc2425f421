"""A machine's connection to the daemon: messages both ways in batches, and files in pieces."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import msgspec
from msgspec.structs import replace
from nats.aio.client import Client
from nats.aio.msg import Msg

from judged.errors import InputError
from judged.fleet import wire
from judged.fleet.channel import Channel
from judged.fleet.wire import Alive, Dismissed, Fetch, Piece
from judged.log import log
from judged.schema.fleet import Invitation
from judged.source import unmarked
from judged.worker.messages import Built, ChoreDone, Heartbeat, Hello, JobEnding, Tagged, Tested

# A batch costs the daemon far more than a message in it. So progress goes with the first batch that leaves
# after the shorter of these times, and only after the longer in a batch of its own.
_PROGRESS_SECONDS = 0.1, 0.25
_FETCH_SECONDS = (2, 4, 8, 16)  # that each try at one part may take
_REFUSED_SECONDS = 3  # for which a server may not yet know of a new invitation
_WATCH_SECONDS = 0.25

_Progress = Heartbeat | Built | Tested


class Uplink:
    """Passes what the daemon says to `receive`, for as long as `keep` runs."""

    def __init__(self, way: Invitation, receive: Callable[[wire.Downward], None]) -> None:
        self._way, self._receive = way, receive
        self._channel = Channel(way, self._opened, partial(log, "disconnected"))
        self._session, self._assembly = secrets.token_hex(8), wire.Assembly()
        self._outbox: list[Tagged] = []
        self._progress: dict[tuple[int, int], list[_Progress]] = {}  # by job
        self._progress_timer: asyncio.TimerHandle | None = None
        self._mail, self._sending = asyncio.Event(), asyncio.Lock()
        self._replies: dict[int, asyncio.Future[memoryview]] = {}
        self._numbers = count(secrets.randbits(48))

    async def keep(self) -> None:
        """Stays connected until it is cancelled. Raises InputError if the server refuses the invitation."""
        try:
            async with asyncio.TaskGroup() as group:
                for work in self._channel.keep(), self._post(), self._watch():
                    group.create_task(work)
        except ExceptionGroup as failures:  # on Python 3.11.2, `except*` would wrap it again
            raise failures.exceptions[0] from None

    def tell(self, message: Tagged) -> None:
        """Sends without waiting. A job's progress is held back a little, and its ending replaces it."""
        if isinstance(message, _Progress):
            self._progress.setdefault((message.id, message.token), []).append(message)
            if not self._progress_timer:
                self._progress_timer = asyncio.get_running_loop().call_later(
                    _PROGRESS_SECONDS[1], self._mail.set
                )
            return
        if isinstance(message, JobEnding):
            self._progress.pop((message.id, message.token), None)
        self._outbox.append(message)
        self._mail.set()

    async def flush(self) -> None:
        outbox, self._outbox = [*self._due_progress(), *self._outbox], []
        if self._channel.client is None:  # a result is worth keeping: its lease may outlast the break
            self._outbox = [one for one in outbox if isinstance(one, JobEnding | Hello | ChoreDone)]
            return
        async with self._sending:
            for part in wire.parts(self._session, outbox):
                await self._channel.publish(wire.from_machine(self._way.name), part)

    async def download(self, pieces: tuple[Piece, ...]) -> memoryview:
        """The pieces of the daemon's files, one after another. Raises TimeoutError."""
        number = next(self._numbers)
        reply = self._replies[number] = asyncio.Future[memoryview]()
        try:
            for seconds in _FETCH_SECONDS:
                self.tell(Fetch(number, pieces))
                if (await asyncio.wait([reply], timeout=seconds))[0]:
                    return reply.result()
            raise TimeoutError
        finally:
            del self._replies[number]

    def _due_progress(self) -> Iterator[_Progress]:
        """For each job its last heartbeat, the end of its build, and its new cases in one message."""
        timer, (least, most) = self._progress_timer, _PROGRESS_SECONDS
        if timer is None or asyncio.get_running_loop().time() < timer.when() - most + least:
            return
        timer.cancel()
        progress, self._progress, self._progress_timer = self._progress, {}, None
        for news in progress.values():
            yield from {type(one): one for one in news if not isinstance(one, Tested)}.values()
            if tested := [one for one in news if isinstance(one, Tested)]:
                yield replace(tested[0], cases=tuple(case for one in tested for case in one.cases))

    async def _post(self) -> None:
        while await self._mail.wait():
            self._mail.clear()
            await self.flush()

    async def _watch(self) -> None:
        """Logs once a minute why there is no connection, and gives up on a server that keeps refusing."""
        channel, way, refused, logged = self._channel, self._way, 0.0, None
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            refused = refused + _WATCH_SECONDS if channel.refusals else 0
            if refused > _REFUSED_SECONDS and channel.refusals > 1:
                cure = "it needs a new invitation"
                if not way.certificate_name:
                    cure = f"add its user from `judge fleet permissions` to the cluster, or else {cure}"
                raise InputError(f"the fleet at {way.url} refuses {way.name}; {cure}")
            if not channel.client and logged != (
                now := (channel.trouble, asyncio.get_running_loop().time() // 60)
            ):
                log("connecting", url=way.url, reason=channel.trouble)
                logged = now

    async def _opened(self, client: Client) -> None:
        await client.subscribe(wire.to_machine(self._way.name), cb=self._on_part)
        await client.subscribe(wire.files_to_machine(self._way.name), cb=self._on_reply)
        self.tell(Alive())
        log("connected", url=self._way.url, name=self._way.name)

    async def _on_part(self, part: Msg) -> None:
        with suppress(ValueError):  # the rest of it was lost with a connection
            if (batch := self._assembly.add(part.data)) and batch.session == self._session:
                if batch.protocol == wire.PROTOCOL:
                    for message in wire.decode_downward(batch.messages):
                        self._receive(message)
                else:
                    mismatch = f"it speaks protocol {wire.PROTOCOL}, and the daemon {batch.protocol}"
                    self._receive(Dismissed(f"{mismatch}; install the same version of judge here"))

    async def _on_reply(self, message: Msg) -> None:
        if (reply := self._replies.get(int.from_bytes(message.data[:8]))) and not reply.done():
            reply.set_result(memoryview(message.data)[8:])


def read_invitation(path: Path) -> Invitation:
    try:
        with path.open("rb") as file:
            way = msgspec.json.decode(unmarked(file.read(1 << 20)), type=Invitation)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not a file from `judge fleet invite`: {error}") from None
    if not wire.NAME.fullmatch(way.name):
        raise InputError(f"{path} is not a file from `judge fleet invite`: it names no machine")
    return way
