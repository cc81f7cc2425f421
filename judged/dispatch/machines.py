"""The machines that are connected, what each is doing, and which of them may take a job."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from msgspec import Struct

from judged.dispatch.transport import LOCAL, Transport
from judged.errors import InputError
from judged.sandbox import SandboxName
from judged.store.queue import Lease
from judged.worker.messages import Chore, ChoreDone, ChoreTask, Drop, Hello, ToMachine

SPEED_TOLERANCE = 0.1
_REPEAT_SECONDS = 10  # a chore has no lease, and the network may lose it


class Needs(Struct, frozen=True):
    """What a job asks of a machine."""

    language: str | None  # None: it brings its own toolchain, or needs none
    toolchain: str | None = None
    speed: float | None = None
    backend: str | None = None  # the sandbox that its contest has pinned


@dataclass
class JobHistory:
    """What earlier leases of a job have left. It is in memory only: after a restart, the job starts over."""

    rejudge: int | None
    known: bytes = b""
    ran: int = 0  # tests
    seconds: float = 0
    machines: list[str] = field(default_factory=list)  # whose results are among those known
    was_cut: bool = False  # in the middle of a build or a test
    losses: int = 0  # that cost it no attempt
    failed_on: str | None = None  # the machine of its last failure
    shuns: bool = False  # that machine, even if it must wait for another


@dataclass(eq=False)
class Running:
    """A job on a worker."""

    lease: Lease
    machine: "Machine"
    owner: str
    contest: str | None
    language: str
    history: JobHistory
    since: float = field(default_factory=time.monotonic)
    rejudgeable: bool = True  # a sample run is not
    pid: int = 0
    built: bool = False
    wall_limit: float = 0  # of one test, in seconds
    asked: float | None = None  # when it was asked to give way, in seconds of its own
    charged: float = 0  # the seconds that its owner has been charged
    silent: float = 0  # seconds since its worker was heard
    stalled: float = 0  # seconds since it ended a build or a test

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since

    def drop(self) -> None:
        self.machine.send(Drop(self.lease.id, self.lease.token))


@dataclass(eq=False)
class Machine:
    name: str
    transport: Transport
    hello: Hello
    jobs: set[Running] = field(default_factory=set)
    chores: dict[int, asyncio.Future[ChoreDone]] = field(default_factory=dict)

    @property
    def trouble(self) -> str:
        """Why it gets no jobs just now, if it does not."""
        reduced = self.name != LOCAL and "reduced" in self.hello.sandbox
        return "it lacks the full sandbox" if reduced else self.hello.trouble

    def send(self, message: ToMachine) -> None:
        self.transport.send(self.name, message)


class Machines:
    def __init__(self, backend: SandboxName = "native") -> None:
        self.backend = backend  # the daemon's own; if it is gVisor, a machine without gets no work
        self.connected: dict[str, Machine] = {}
        self.draining: set[str] = set()  # these get no new work
        self.accepted: set[str] = {LOCAL}  # whatever their speed
        self.joined = asyncio.Event()  # is set, and replaced, when a machine begins to serve
        self.size = 0  # workers in all
        self._idle: dict[
            Machine, None
        ] = {}  # those with a free worker, the one that was used last at the end
        self._numbers = count(time.time_ns())  # so that no answer to an earlier daemon's chore fits

    def greet(self, name: str, transport: Transport, hello: Hello) -> bool:
        """Notes a Hello. True if the machine may now be able to take jobs that none could."""
        before = machine.hello if (machine := self.connected.get(name)) else None
        machine = self.connected[name] = machine or Machine(name, transport, hello)
        machine.hello = hello
        self.size += hello.size - (before.size if before else 0)
        self.review(machine)
        if before and (before.installed, before.trouble) == (hello.installed, hello.trouble):
            return False
        self.joined.set()
        self.joined = asyncio.Event()
        return True

    def remove(self, machine: Machine, reason: str) -> None:
        del self.connected[machine.name]
        self.size -= machine.hello.size
        self.review(machine)
        for number, answer in machine.chores.items():
            if not answer.done():
                answer.set_result(ChoreDone(number, f"the worker {machine.name} was lost: {reason}"))

    def review(self, machine: Machine) -> None:
        """Call this when a machine's jobs, workers or standing have changed."""
        self._idle.pop(machine, None)
        serving = self.connected.get(machine.name) is machine and self.serves(machine)
        if serving and len(machine.jobs) < len(machine.hello.pids):
            self._idle[machine] = None

    def serves(self, machine: Machine) -> bool:
        return machine.name not in self.draining and not machine.trouble

    def idle(self) -> Iterator[Machine]:
        return iter(self._idle)

    def any_idle(self) -> bool:
        return bool(self._idle)

    def suits(self, machine: Machine, needs: Needs) -> bool:
        able = self._has_toolchain(machine, needs) and self.has_sandbox(machine, needs.backend)
        return able and self.fast_enough(machine, needs.speed)

    def has_sandbox(self, machine: Machine, pinned: str | None = None) -> bool:
        """Whether its sandbox is as strong as the daemon's, and is the pinned one if there is one."""
        return self.backend in ("native", machine.hello.backend) and pinned in (None, machine.hello.backend)

    def fast_enough(self, machine: Machine, reference: float | None) -> bool:
        """Whether its speed is within a tenth of the reference, either way, or an admin has accepted it."""
        if not reference or machine.name in self.accepted:
            return True
        return abs(machine.hello.speed / reference - 1) <= SPEED_TOLERANCE

    def usual_speed(self) -> float | None:
        """The speed of the daemon's own workers, or else of the fleet's median worker."""
        if own := self.connected.get(LOCAL):
            return own.hello.speed or None
        hellos = [machine.hello for machine in self.connected.values() if self.serves(machine)]
        speeds = sorted(hello.speed for hello in hellos for _ in range(hello.size) if hello.speed)
        return speeds[len(speeds) // 2] if speeds else None

    def lack(self, needs: Needs) -> str | None:
        """Why no machine can take such a job, or None if one can, now or when it is free."""
        machines = [machine for machine in self.connected.values() if self.serves(machine)]
        if any(self.suits(machine, needs) for machine in machines):
            return None
        if machines and not any(map(self.has_sandbox, machines)):
            return "the daemon judges under gVisor, and every worker was started with --sandbox native"
        if machines and not (machines := [one for one in machines if self.has_sandbox(one, needs.backend)]):
            return f"the contest started under the {needs.backend} sandbox, which no worker now uses"
        if any(self._has_toolchain(machine, needs) for machine in machines):
            return "no worker's speed is within a tenth of the contest's; see `judge fleet list`"
        if needs.toolchain:
            return f"the {needs.language} toolchain has changed since the contest started"
        return f"no worker has {needs.language}"

    async def do(self, machine: Machine, task: ChoreTask) -> ChoreDone:
        """Has a machine do a chore. Raises InputError with the cause if that fails."""
        number = next(self._numbers)
        answer = machine.chores[number] = asyncio.Future[ChoreDone]()
        try:
            while not answer.done():
                machine.send(Chore(number, task))
                await asyncio.wait([answer], timeout=None if machine.name == LOCAL else _REPEAT_SECONDS)
            done = answer.result()
        finally:
            del machine.chores[number]
        if done.error is not None:
            raise InputError(done.error)
        return done

    @staticmethod
    def _has_toolchain(machine: Machine, needs: Needs) -> bool:
        if needs.language is None:
            return True
        found = machine.hello.installed.toolchains.get(needs.language)
        return found is not None and needs.toolchain in (None, found)
