"""How the daemon is doing."""

import math
import time

from msgspec import Struct

from judged.daemon.core import Daemon
from judged.daemon.problems import showing
from judged.daemon.problems.showing import Waiting
from judged.store import queue, rejudges
from judged.store.line import LANES
from judged.store.rejudges import Open
from judged.store.submissions import Lane

_DEAD_LETTERS_SHOWN = 20
_RATE_SECONDS = 60
_HEADROOM = 0.7  # waits grow quickly once workers are busier than this


class LaneStatus(Struct, frozen=True):
    depth: int
    running: int
    oldest_seconds: float | None


class WorkerStatus(Struct, frozen=True):
    pid: int
    submission_id: int | None
    lane: Lane | None
    busy_seconds: float | None


class DeadLetter(Struct, frozen=True):
    submission_id: int
    problem_id: str
    rejudge_id: int | None
    reason: str


class Status(Struct, frozen=True, kw_only=True):
    uptime_seconds: float
    sandbox: str
    lanes: dict[Lane, LaneStatus]
    workers: list[WorkerStatus]
    workers_wanted: int
    accepted_per_minute: float
    mean_wait_seconds: float | None
    mean_judging_seconds: float | None
    cores_needed: int
    reclaimed_leases: int
    dead_letter_count: int
    dead_letters: list[DeadLetter]  # the newest
    held: dict[str, int]  # jobs, by reason
    rejudges: list[Open]
    packages: list[Waiting]
    languages_prepared: bool  # until then, builds may be slower
    disk_free_mib: int
    disk_full: bool


def cores_needed(arrivals_per_second: float, seconds_per_job: float) -> int:
    return math.ceil(arrivals_per_second * seconds_per_job / _HEADROOM)


async def status(daemon: Daemon) -> Status:
    open_rejudges = await daemon.db.read(rejudges.open_ones)
    db, meter, now = daemon.db.reader, daemon.meter, time.monotonic()
    workers = [
        WorkerStatus(worker.child.pid, lease.id, lease.lane, round(now - worker.since, 3))
        if (lease := worker.lease)
        else WorkerStatus(worker.child.pid, None, None, None)
        for worker in daemon.dispatcher.workers
    ]
    lanes = {}
    for lane in LANES:
        oldest_ms = queue.oldest_ms(db, lane)
        age = None if oldest_ms is None else max(0, daemon.clock() - oldest_ms) / 1000
        lanes[lane] = LaneStatus(daemon.line.depth(lane), sum(worker.lane == lane for worker in workers), age)
    accepted, cost = meter.recent("accepted", _RATE_SECONDS), meter.mean("judging_seconds", "judged")
    free_mib = daemon.data.free_mib()
    return Status(
        uptime_seconds=round(now - meter.started, 3),
        sandbox=daemon.dispatcher.sandbox,
        lanes=lanes,
        workers=workers,
        workers_wanted=daemon.dispatcher.size,
        accepted_per_minute=accepted * 60 / _RATE_SECONDS,
        mean_wait_seconds=meter.mean("wait_seconds", "started"),
        mean_judging_seconds=cost,
        cores_needed=cores_needed(accepted / _RATE_SECONDS, cost or 0),
        reclaimed_leases=int(meter.totals["reclaimed"]),
        dead_letter_count=queue.count(db, "dead"),
        dead_letters=[
            DeadLetter(dead.id, dead.problem, dead.rejudge, dead.note or "its verdict is IE")
            for dead in queue.dead_letters(db, _DEAD_LETTERS_SHOWN)
        ],
        held=queue.held(db),
        rejudges=open_rejudges,
        packages=showing.waiting(daemon),
        languages_prepared=daemon.toolchains.prepared,
        disk_free_mib=free_mib,
        disk_full=free_mib < daemon.settings.min_free_mib,
    )
