"""The daemon's end of the fleet: a transport that reaches machines through NATS.

A machine is known by the subject that it speaks on, which the server lets nobody else use. All that it says
is checked before anything acts on it, and one that says too much is not listened to for a while.
"""

import asyncio
import hashlib
import os
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from nats.aio.client import Client
from nats.aio.msg import Msg

from judged.dispatch.transport import Receive
from judged.fleet import wire
from judged.fleet.channel import Channel
from judged.fleet.wire import Alive, Dismissed, Fetch, Shipment, Stored, WhoIsThere
from judged.log import log, log_sparingly
from judged.sandbox import SandboxName
from judged.schema.fleet import Invitation
from judged.tasks import Tasks
from judged.worker.messages import Gone, Hello, Job, Judged, Tagged, Tested, ToMachine

_SILENT_BEATS = 3.5  # just short of a lease
_TIME_SHARE = 0.25  # of the daemon's time, that one machine may take up for long
_TIME_BURST_SECONDS = 1
_SECONDS_PER_MESSAGE = 50e-6  # spent before it is handled
_SECONDS_PER_BYTE = 5e-9
_STRETCH_SECONDS = 0.002  # for which a backlog of one machine's may keep the event loop to itself
_IGNORED_SECONDS = 30
_CUT_OFF = "the daemon lost its connection to NATS"
_MOST_PROBLEMS = 256  # whose encoded form is kept at hand for machines to fetch


@dataclass(eq=False)
class Peer:
    """An invited machine, connected or not."""

    name: str
    session: str | None = None  # once it has said Hello
    alive: Alive = field(default_factory=Alive)
    absence: str = "it has not joined"  # why it is not connected
    silent: float = 0  # seconds
    replaced: deque[str] = field(default_factory=lambda: deque(maxlen=8))  # sessions
    fetches: int = 0  # being answered
    credit: float = _TIME_BURST_SECONDS
    credited: float = field(default_factory=time.monotonic)
    stretch: float = 0  # seconds spent on it since it last let others go first
    unwelcome: asyncio.Event = field(default_factory=asyncio.Event)  # it is revoked, or says too much
    assembly: wire.Assembly = field(default_factory=lambda: wire.Assembly(wire.MOST_BATCH_BYTES))


class NatsTransport:
    def __init__(self, way: Invitation, store: Path, sandbox: SandboxName) -> None:
        self.peers: dict[str, Peer] = {}
        self.channel = Channel(way, closed=self._closed)
        self._bulk = Channel(way)  # so that no job waits behind a file
        self._way, self._store, self._sandbox = way, store, sandbox
        self._running = False
        self._problems: OrderedDict[str, bytes] = OrderedDict()
        self._outbox: dict[tuple[str, str], list[Tagged]] = defaultdict(list)  # by machine and session
        self._mail = asyncio.Event()
        self._tasks = Tasks()

    @asynccontextmanager
    async def running(self, receive: Receive, beat_seconds: float) -> AsyncIterator[None]:
        self._receive, self._beat_seconds = receive, beat_seconds
        for work in self.channel.keep(), self._bulk.keep(), self._post(), self._miss_the_silent():
            self._tasks.spawn(work)
        for peer in self.peers.values():
            self._tasks.spawn(self._listen(peer))
        self._running = True
        try:
            yield
        finally:
            await self._tasks.close()

    def send(self, machine: str, message: ToMachine) -> None:
        if (peer := self.peers.get(machine)) and peer.session:
            if isinstance(message, Job):
                self._send(
                    peer, peer.session, Shipment(replace(message, problem=b""), self._stored(message.problem))
                )
            else:
                self._send(peer, peer.session, message)

    def admit(self, name: str) -> None:
        self.peers[name] = Peer(name)
        if self._running:
            self._tasks.spawn(self._listen(self.peers[name]))

    def shut_out(self, name: str) -> None:
        """Stops hearing a machine at once, whatever the server does, and takes its jobs back."""
        if peer := self.peers.pop(name, None):
            if peer.session:
                self._send(peer, peer.session, Dismissed("its invitation has been revoked"))
            self._leave(peer, "it was revoked", suspect=False)
            peer.unwelcome.set()

    def _stored(self, problem: bytes) -> Stored:
        hash = hashlib.sha256(problem).hexdigest()
        self._problems[hash] = problem
        self._problems.move_to_end(hash)
        if len(self._problems) > _MOST_PROBLEMS:
            self._problems.popitem(last=False)
        return Stored(hash, len(problem))

    def _send(self, peer: Peer, session: str, message: Tagged) -> None:
        self._outbox[peer.name, session].append(message)
        self._mail.set()

    async def _post(self) -> None:
        while await self._mail.wait():
            self._mail.clear()
            outbox, self._outbox = self._outbox, defaultdict(list)
            for (name, session), messages in outbox.items():
                for part in wire.parts(session, messages):
                    await self.channel.publish(wire.to_machine(name), part)

    def _closed(self) -> None:
        log("fleet_disconnected", reason=self.channel.trouble)
        for peer in self.peers.values():
            self._leave(peer, _CUT_OFF, suspect=False)

    async def _listen(self, peer: Peer) -> None:
        """Hears a machine on a connection of its own, so that whatever it sends can break no other."""

        async def subscribe(client: Client) -> None:
            subject, most_bytes = wire.from_machine(peer.name), 2 * wire.MOST_BATCH_BYTES
            on_part = partial(self._on_part, peer)
            await client.subscribe(
                subject, cb=on_part, pending_msgs_limit=10_000, pending_bytes_limit=most_bytes
            )

        while self.peers.get(peer.name) is peer:
            channel = Channel(self._way, subscribe, partial(self._leave, peer, _CUT_OFF, suspect=False))
            async with asyncio.TaskGroup() as group:
                hearing = group.create_task(channel.keep())
                await peer.unwelcome.wait()
                hearing.cancel()
            await asyncio.sleep(_IGNORED_SECONDS)
            peer.credit = _TIME_BURST_SECONDS
            peer.unwelcome.clear()

    async def _on_part(self, peer: Peer, part: Msg) -> None:
        if peer.unwelcome.is_set() or self.channel.client is None:
            return
        began = time.thread_time()
        try:
            if batch := peer.assembly.add(part.data):
                self._on_batch(peer, batch)
        except (ValueError, RecursionError) as error:  # msgspec's errors are ValueErrors
            log_sparingly("worker_malformed", peer.name, worker=peer.name, reason=str(error)[:200])
        cost = time.thread_time() - began + _SECONDS_PER_MESSAGE + len(part.data) * _SECONDS_PER_BYTE
        now = time.monotonic()
        peer.credit = min(peer.credit + (now - peer.credited) * _TIME_SHARE, _TIME_BURST_SECONDS) - cost
        peer.credited = now
        if peer.credit < 0:
            self._leave(peer, f"it sent too much, and is ignored for {_IGNORED_SECONDS} s", suspect=False)
            peer.unwelcome.set()
        peer.stretch += cost
        if peer.stretch > _STRETCH_SECONDS:
            peer.stretch = 0
            await asyncio.sleep(0)

    def _on_batch(self, peer: Peer, batch: wire.Batch) -> None:
        if batch.protocol != wire.PROTOCOL:
            peer.absence = f"it speaks protocol {batch.protocol}, and the daemon {wire.PROTOCOL}"
            log_sparingly("worker_outdated", peer.name, worker=peer.name, protocol=batch.protocol)
            return self._send(peer, batch.session, Dismissed(peer.absence))
        if batch.session in peer.replaced:
            return self._send(peer, batch.session, Dismissed("another worker has joined with the same file"))
        for message in wire.decode_upward(batch.messages):
            if isinstance(message, Hello) and batch.session != peer.session:
                if peer.session:
                    peer.replaced.append(peer.session)
                self._leave(peer, "it was started again", suspect=True)
                peer.session = batch.session
                log("worker_joined", worker=peer.name, workers=message.size, speed=message.speed)
            if batch.session == peer.session:
                self._on_message(peer, message)
            elif isinstance(message, Judged) and peer.session is None:
                self._receive(peer.name, message)  # to be counted as fenced off
            elif isinstance(message, Alive):
                self._send(peer, batch.session, WhoIsThere(self._beat_seconds, self._sandbox))
        return None

    def _on_message(self, peer: Peer, message: wire.Upward) -> None:
        peer.silent = 0
        if isinstance(message, Alive):
            peer.alive = message
        elif isinstance(message, Gone):
            self._leave(peer, message.reason, message.suspect)
        elif isinstance(message, Fetch):
            if sum(piece.length for piece in message.pieces) > wire.PART_BYTES:
                raise ValueError("it asks for too much at once")
            if peer.fetches < 2 * wire.FETCHES_AT_ONCE:
                peer.fetches += 1
                self._tasks.spawn(self._serve(peer, message))
        else:
            if isinstance(message, Judged):
                wire.check_judgement(message.judgement)
            elif isinstance(message, Tested):
                wire.check_cases(message.cases)
            self._receive(peer.name, message)

    async def _serve(self, peer: Peer, fetch: Fetch) -> None:
        try:
            reply = await asyncio.to_thread(self._read, fetch)
            await self._bulk.publish(wire.files_to_machine(peer.name), reply)
        finally:
            peer.fetches -= 1

    def _read(self, fetch: Fetch) -> bytes:
        """What cannot be read is sent as zeros. The machine checks each hash, and reports the damage."""
        found = [fetch.number.to_bytes(8)]
        for piece in fetch.pieces:
            content = b""
            if (problem := self._problems.get(piece.hash)) is not None:
                content = problem[piece.offset : piece.offset + piece.length]
            else:
                with suppress(OSError), open(self._store / piece.hash, "rb", buffering=0) as file:
                    content = os.pread(file.fileno(), piece.length, piece.offset)
            found.append(content.ljust(piece.length, b"\0"))
        return b"".join(found)

    async def _miss_the_silent(self) -> None:
        """Time is counted in ticks, so that a daemon which was paused itself misses nobody."""
        tick = self._beat_seconds / 2
        while True:
            await asyncio.sleep(tick)
            for peer in list(self.peers.values()):
                peer.silent += tick
                if peer.silent >= _SILENT_BEATS * self._beat_seconds:
                    self._leave(peer, "it fell silent", suspect=True)

    def _leave(self, peer: Peer, reason: str, suspect: bool) -> None:
        if peer.session:
            peer.session, peer.absence = None, reason
            log("worker_left", worker=peer.name, reason=reason)
            self._receive(peer.name, Gone(reason, suspect))
