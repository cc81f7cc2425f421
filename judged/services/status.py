"""How the daemon is doing: its status, its metrics and its queue."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from judged.dispatch.dispatcher import Dispatcher
from judged.schema.accounts import Account
from judged.schema.status import DeadLetter, LaneStatus, Status
from judged.services import permissions
from judged.services.events import Service
from judged.services.fleet import Fleet
from judged.services.problems import Problems
from judged.services.quotas import Usage
from judged.services.scoreboards import Scoreboards
from judged.store import queue, rejudges
from judged.store.line import LANES, Line

_DEAD_LETTERS_SHOWN = 20
_RATE_SECONDS = 60
_HEADROOM = 0.7  # waits grow quickly once workers are busier than this


@dataclass
class Monitor(Service):
    line: Line
    dispatcher: Dispatcher
    usage: Usage
    problems: Problems
    fleet: Fleet
    scoreboards: Scoreboards

    async def status(self, actor: Account) -> Status:
        permissions.require(actor, "operate")
        open_rejudges = await self.db.read(rejudges.open_ones)
        alerts = await self.dispatcher.damage.alerts()
        db, meter, workers = self.db.reader, self.dispatcher.meter, self.dispatcher.workers()
        lanes = {}
        for lane in LANES:
            oldest_ms = queue.oldest_ms(db, lane)
            age = None if oldest_ms is None else max(0, self.clock() - oldest_ms) / 1000
            lanes[lane] = LaneStatus(self.line.depth(lane), sum(one.lane == lane for one in workers), age)
        accepted, cost = meter.recent("accepted", _RATE_SECONDS), meter.mean("judging_seconds", "judged")
        return Status(
            uptime_seconds=round(time.monotonic() - meter.started, 3),
            sandbox=self.dispatcher.sandbox,
            lanes=lanes,
            workers=workers,
            workers_wanted=self.fleet.workers_wanted,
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
            alerts=alerts + self.fleet.alerts(),
            waiting=self.dispatcher.why_waiting(),
            rejudges=open_rejudges,
            packages=self.problems.waiting(),
            languages_prepared=self.dispatcher.toolchains.prepared,
            disk_free_mib=self.usage.free_mib(),
            disk_full=self.usage.disk_full(),
        )

    async def metrics(self, actor: Account) -> str:
        """The status in Prometheus's text format."""
        return "".join(self._metrics(await self.status(actor)))

    def _metrics(self, now: Status) -> Iterator[str]:
        total = self.dispatcher.meter.totals

        def by_lane(field: str) -> dict[str, float]:
            return {f'{{lane="{name}"}}': getattr(lane, field) or 0 for name, lane in now.lanes.items()}

        def by_machine(field: str) -> dict[str, float]:
            return {
                f'{{machine="{one.name}"}}': getattr(one, field) for one in machines if one.load is not None
            }

        machines, boards = self.fleet.machines(), self.scoreboards.freshness()
        lags = {f'{{contest="{id}"}}': lag for id, (lag, _) in boards.items()}
        versions: dict[str, float] = {f'{{contest="{id}"}}': number for id, (_, number) in boards.items()}
        waits = {"_sum": total["wait_seconds"], "_count": total["started"]}
        costs = {"_sum": total["judging_seconds"], "_count": total["judged"]}
        metrics: list[tuple[str, str, str, dict[str, float] | float]] = [
            ("queue_depth", "gauge", "Jobs that are queued.", by_lane("depth")),
            ("queue_oldest_seconds", "gauge", "Age of the oldest queued job.", by_lane("oldest_seconds")),
            ("jobs_running", "gauge", "Jobs that are being judged.", by_lane("running")),
            ("jobs_held", "gauge", "Jobs that wait for an admin.", sum(now.held.values())),
            ("workers", "gauge", "Workers that are alive.", len(now.workers)),
            ("workers_wanted", "gauge", "Workers that the daemon asks for.", now.workers_wanted),
            ("machine_workers", "gauge", "A machine's workers.", by_machine("workers")),
            ("machine_busy", "gauge", "Those of them that have a job.", by_machine("busy")),
            ("machine_load", "gauge", "A machine's load average.", by_machine("load")),
            ("cache_hits_total", "counter", "Files that a machine had.", by_machine("cache_hits")),
            ("cache_misses_total", "counter", "Files that it had to fetch.", by_machine("cache_misses")),
            ("results_fenced_total", "counter", "Results that came after their lease.", total["fenced"]),
            ("standings_lag_seconds", "gauge", "How far the standings are behind.", lags),
            ("standings_version", "gauge", "The version of the standings that is served.", versions),
            ("cores_needed", "gauge", "Cores that the recent load needs.", now.cores_needed),
            ("dead_letters", "gauge", "Jobs that the judge gave up on.", now.dead_letter_count),
            ("alerts", "gauge", "Faults that need an admin, such as a damaged file.", len(now.alerts)),
            ("disk_free_bytes", "gauge", "Room on the data folder's disk.", now.disk_free_mib << 20),
            ("submissions_accepted_total", "counter", "Submissions taken in.", total["accepted"]),
            ("submissions_refused_total", "counter", "Submissions turned away.", total["refused"]),
            ("leases_reclaimed_total", "counter", "Jobs taken from a lost worker.", total["reclaimed"]),
            ("wait_seconds", "summary", "From arrival to a worker.", waits),
            ("judging_seconds", "summary", "From a worker to the result.", costs),
        ]
        for name, kind, meaning, values in metrics:
            yield f"# HELP judge_{name} {meaning}\n# TYPE judge_{name} {kind}\n"
            for suffix, value in (values if isinstance(values, dict) else {"": values}).items():
                yield f"judge_{name}{suffix} {value:.15g}\n"


def cores_needed(arrivals_per_second: float, seconds_per_job: float) -> int:
    return math.ceil(arrivals_per_second * seconds_per_job / _HEADROOM)
