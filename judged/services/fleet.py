"""The fleet: inviting and revoking machines, saying why one is idle, and asking for as many as are needed."""

import asyncio
import os
import time
from collections.abc import Hashable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from judged.contest.model import Contest
from judged.dispatch.dispatcher import Dispatcher
from judged.dispatch.machines import Machine
from judged.dispatch.toolchains import SANDBOX_PIN
from judged.dispatch.transport import LOCAL
from judged.errors import InputError
from judged.fleet import scaling, wire
from judged.fleet.network import FleetNetwork, new_password
from judged.fleet.preparation import Preparation, PreparationStep
from judged.fleet.scaling import Demand, PlannedContest
from judged.fleet.wire import Alive
from judged.log import log
from judged.schema.accounts import Account
from judged.schema.fleet import (
    Invitation,
    MachineAction,
    MachineList,
    MachineState,
    MachineView,
    NatsPermissions,
    NewMachine,
)
from judged.services import permissions
from judged.services.events import Service
from judged.services.images import in_images
from judged.services.languages import Languages
from judged.services.refusals import conflict, not_found
from judged.store import contests, fleet, queue, teams, versions
from judged.store.database import Connection, StorageError
from judged.store.fleet import InvitedMachine
from judged.store.line import LANES, Line
from judged.tasks import run_command
from judged.worker.messages import PrepareProblem, TryLanguage

_LOOK_SECONDS = 2
_RATE_SECONDS = 60
_COMMAND_SECONDS = 600
_RETRY_SECONDS = 30


@dataclass
class Fleet(Service):
    network: FleetNetwork | None  # None: this daemon has no fleet
    line: Line
    dispatcher: Dispatcher
    languages: Languages
    scale_command: str = ""
    _surplus: set[str] = field(default_factory=set)  # drained, since fewer workers are wanted
    _command_failure: str | None = None

    def __post_init__(self) -> None:
        self._preparation = Preparation(self.dispatcher.machines)
        self._apply_standings()

    @property
    def workers_wanted(self) -> int:
        return self.network.scaling.wanted if self.network else self.dispatcher.size

    async def invite(self, actor: Account, wanted: NewMachine) -> Invitation:
        permissions.require(actor, "operate")
        network, machine = self._network(), InvitedMachine(wanted.name.lower(), new_password())
        if not wire.NAME.fullmatch(machine.name) or machine.name == LOCAL:
            raise InputError(
                f"{wanted.name} cannot be a machine's name; "
                "use up to 63 letters, digits, '-' and '_', and not 'local'"
            )
        invitation = network.invitation(machine, wanted.address)

        def write(db: Connection) -> None:
            if (known := fleet.machines(db).get(machine.name)) and known.standing != "revoked":
                raise conflict(f"{known.name} has an invitation; `judge fleet revoke {known.name}` ends it")
            fleet.save(db, machine)
            self.events.audit(db, actor, "invite machine", machine.name)

        await self.db.write(write)
        self._changed()
        return invitation

    async def change(self, actor: Account, name: str, action: MachineAction) -> MachineView:
        permissions.require(actor, "operate")
        self._network()
        if name.lower() == LOCAL:
            raise InputError("local is the daemon's own machine; `judge serve --workers 0` keeps jobs off it")

        def write(db: Connection) -> InvitedMachine:
            if (machine := fleet.machines(db).get(name.lower())) is None:
                raise not_found(f"machine {name}")
            if machine.standing == "revoked" and action != "revoke":
                raise conflict(f"{machine.name} is revoked; `judge fleet invite` lets it in again")
            machine = {
                "drain": replace(machine, standing="draining"),
                "resume": replace(machine, standing="serving"),
                "accept": replace(machine, accepted=True),
                "revoke": replace(machine, standing="revoked", password=""),
            }[action]
            fleet.save(db, machine)
            self.events.audit(db, actor, f"{action} machine", machine.name)
            return machine

        machine = await self.db.write(write)
        self._changed()
        if action == "revoke":
            await self.dispatcher.leases.distrust(machine.name)
        return self._view(machine)

    def listing(self, actor: Account) -> MachineList:
        permissions.require(actor, "operate")
        self._network()
        return MachineList(self.machines(), self.workers_wanted)

    def nats_permissions(self, actor: Account) -> NatsPermissions:
        permissions.require(actor, "operate")
        return NatsPermissions(self._network().permissions(fleet.machines(self.db.reader).values()))

    def machines(self) -> list[MachineView]:
        """The daemon's own, if it has workers, and then every one that was ever invited."""
        own = [InvitedMachine(LOCAL, "")] * (LOCAL in self.dispatcher.machines.connected)
        return [self._view(one) for one in (*own, *fleet.machines(self.db.reader).values())]

    def alerts(self) -> list[str]:
        found = [self._command_failure] if self._command_failure else []
        if self.network and (channel := self.network.transport.channel).client is None:
            advice = "; `judge fleet permissions` prints the users that it needs" * bool(channel.refusals)
            found.append(f"the daemon cannot reach NATS: {channel.trouble}{advice}")
        return found

    async def keep(self) -> None:
        """Works out how many workers are wanted, and gets them ready for the contests that are near."""
        with closing(self._preparation):
            while self.network:
                near = [contest for contest in self.db.recall(contests.every) if self._is_near(contest)]
                planned = [await self.db.read(partial(self._planned, contest=contest)) for contest in near]
                self.network.scaling.update(time.monotonic(), self._demand(planned))
                if self.scale_command:
                    self._drain_surplus()
                self._preparation.want(await self._steps(near))
                for contest in near:
                    if contest.phase(self.clock()) != "upcoming" and self.dispatcher.size:
                        with suppress(StorageError):
                            await self.languages.pin(contest)  # if no worker was there at its start
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.dispatcher.machines.joined.wait(), _LOOK_SECONDS)
                    await asyncio.sleep(0.1)  # many may be joining

    async def keep_scaled(self) -> None:
        """Runs `scale_command` whenever the number wanted, or the machines that may be stopped, change."""
        told = None
        while self.scale_command:
            await asyncio.sleep(_LOOK_SECONDS)
            connected = self.dispatcher.machines.connected
            own = connected[LOCAL].hello.size if LOCAL in connected else 0
            drained = sorted(name for name in self._surplus if name in connected and not connected[name].jobs)
            if (now := (max(0, self.workers_wanted - own), drained)) != told:
                shell = "/bin/sh", "-c", f'{self.scale_command.strip()} "$1"', "scale_command", str(now[0])
                variables = {"JUDGE_WORKERS": str(now[0]), "JUDGE_DRAINED": " ".join(drained)}
                failure = await run_command(shell, variables, _COMMAND_SECONDS)
                log("scaled", workers=now[0], drained=",".join(drained) or None, failure=failure)
                self._command_failure = failure and f"scale_command failed: {failure}"
                told = None if failure else now
                await asyncio.sleep(_RETRY_SECONDS if failure else 0)

    def _network(self) -> FleetNetwork:
        if self.network is None:
            raise conflict("this daemon has no fleet; start it with `judge serve --fleet HOST:PORT`")
        return self.network

    def _changed(self) -> None:
        self._network().allow(fleet.machines(self.db.reader).values())
        self._apply_standings()
        self.dispatcher.reconsider()

    def _apply_standings(self) -> None:
        invited, machines = fleet.machines(self.db.reader).values(), self.dispatcher.machines
        machines.draining = self._surplus | {one.name for one in invited if one.standing == "draining"}
        machines.accepted = {LOCAL} | {one.name for one in invited if one.accepted}

    def _view(self, invited: InvitedMachine) -> MachineView:
        name, accepted = invited.name, bool(invited.accepted)
        peer = self.network.transport.peers.get(name) if self.network else None
        if (machine := self.dispatcher.machines.connected.get(name)) is None:
            state: MachineState = "away" if peer else "revoked"
            return MachineView(
                name=name, state=state, reason=peer.absence if peer else None, accepted=accepted
            )
        hello, alive = machine.hello, peer.alive if peer else Alive(os.getloadavg()[0])
        if name in self.dispatcher.machines.draining:
            state, reason = (
                "draining",
                "fewer workers are wanted" if name in self._surplus else "an admin drained it",
            )
        elif trouble := machine.trouble:
            state, reason = "resting", trouble
        else:
            state, reason = "serving", "; ".join(self._misfits(machine) + self._preparation.notes(machine))
        return MachineView(
            name=name,
            state=state,
            reason=reason or None,
            workers=len(hello.pids),
            busy=len(machine.jobs),
            speed=hello.speed or None,
            accepted=accepted,
            load=round(alive.load, 2),
            cache_hits=alive.cache_hits,
            cache_misses=alive.cache_misses,
            sandbox=hello.sandbox,
            languages=hello.installed.toolchains,
        )

    def _misfits(self, machine: Machine) -> list[str]:
        """Why the machine gets none of the jobs of a contest that is near, or none in some languages."""
        db, found, has = self.db.reader, [], machine.hello.installed.toolchains
        for contest in filter(self._is_near, self.db.recall(contests.every)):
            reference = fleet.reference_speed(db, contest.id) or self.dispatcher.machines.usual_speed()
            pinned, in_image = contests.toolchains(db, contest.id) or {}, in_images(db, contest).profiles
            backend = pinned.pop(SANDBOX_PIN, None)
            used = [id for id in pinned if id in (contest.languages or pinned) and id not in in_image]
            if not self.dispatcher.machines.has_sandbox(machine, backend):
                found.append(f"its {machine.hello.backend} sandbox is not {contest.id}'s; see --sandbox")
            elif reference and not self.dispatcher.machines.fast_enough(machine, reference):
                found.append(
                    f"its speed is {machine.hello.speed / reference:.0%} of {contest.id}'s reference;"
                    f" `judge fleet accept {machine.name}` lets it judge there"
                )
            elif other := sorted(id for id in used if has.get(id) != pinned[id]):
                found.append(f"it lacks {contest.id}'s toolchain for {', '.join(other)}")
        return found

    def _is_near(self, contest: Contest) -> bool:
        """Whether the contest is on, or starts within a quarter of an hour."""
        if contest.start_ms is None or contest.draft:
            return False
        last_ms = teams.last_deadline_ms(self.db.reader, contest) or 0
        return contest.start_ms - scaling.LEAD_SECONDS * 1000 <= self.clock() < last_ms

    def _planned(self, db: Connection, contest: Contest) -> PlannedContest:
        count, sent = fleet.turnout(db, contest.id)
        return PlannedContest(
            elapsed_seconds=(self.clock() - (contest.start_ms or 0)) / 1000,
            duration_seconds=contest.duration_ms / 1000,
            teams=count,
            submissions=sent,
            cost_seconds=self.dispatcher.meter.costs.get(contest.id) or self._cost_seconds,
        )

    def _demand(self, planned: list[PlannedContest]) -> Demand:
        """A rejudge, or a problem to be timed, counts for one worker: nobody waits as on a verdict."""
        meter, lanes = self.dispatcher.meter, LANES[:2]
        oldest = [ms for lane in lanes if (ms := queue.oldest_ms(self.db.reader, lane)) is not None]
        unfinished = (
            self.line.depth("rejudge")
            or self.dispatcher.busy
            or self.dispatcher.toolchains.waiting
            or queue.count(self.db.reader, "held")
        )
        return Demand(
            arrivals_per_second=meter.recent("accepted", _RATE_SECONDS) / _RATE_SECONDS,
            cost_seconds=self._cost_seconds,
            queued=sum(map(self.line.depth, lanes)) or min(unfinished, 1),
            oldest_seconds=(self.clock() - min(oldest)) / 1000 if oldest else 0,
            contests=planned,
        )

    @property
    def _cost_seconds(self) -> float:
        return self.dispatcher.meter.costs.get(None) or scaling.UNKNOWN_COST_SECONDS

    def _drain_surplus(self) -> None:
        """Drains the machines that are not needed, the last by name first, until they are needed again."""
        machines, surplus = self.dispatcher.machines, set()
        usable = [
            one
            for one in machines.connected.values()
            if (one.name in self._surplus or one.name not in machines.draining) and not one.trouble
        ]
        spare = sum(one.hello.size for one in usable if not self._misfits(one)) - self.workers_wanted
        for one in sorted(usable, key=lambda one: (len(one.name), one.name), reverse=True):
            if one.name != LOCAL and one.hello.size <= spare:
                spare -= 0 if self._misfits(one) else one.hello.size
                surplus.add(one.name)
        if surplus != self._surplus:
            self._surplus = surplus
            self._apply_standings()
            self.dispatcher.reconsider()

    async def _steps(self, near: list[Contest]) -> dict[Hashable, PreparationStep]:
        """What makes a machine ready for these contests: their problems, and then their languages."""
        db, steps = self.db.reader, dict[Hashable, PreparationStep]()
        for contest in near:
            images = in_images(db, contest)
            for problem in contest.problems:
                if version := versions.current(db, problem.id):
                    task = PrepareProblem(versions.body(db, version.id), images)
                    steps[version.id, *images.sizes] = PreparationStep(f"{problem.id} for {contest.id}", task)
            for language in await self.languages.offered(contest):
                title = f"{language.name} for {contest.id}"
                steps[language.id, language.image] = PreparationStep(title, TryLanguage(language.id, images))
        return steps
