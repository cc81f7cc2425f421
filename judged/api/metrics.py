"""The status in Prometheus's text format."""

from collections.abc import Iterator

from aiohttp import web

from judged.api.routing import Call, Route
from judged.daemon.status import Status, status
from judged.dispatch.meter import Meter


def _lines(now: Status, meter: Meter) -> Iterator[str]:
    total = meter.totals

    def by_lane(field: str) -> dict[str, float]:
        return {f'{{lane="{name}"}}': getattr(lane, field) or 0 for name, lane in now.lanes.items()}

    metrics: list[tuple[str, str, str, dict[str, float] | float]] = [
        ("queue_depth", "gauge", "Jobs that are queued.", by_lane("depth")),
        ("queue_oldest_seconds", "gauge", "Age of the oldest queued job.", by_lane("oldest_seconds")),
        ("jobs_running", "gauge", "Jobs that are being judged.", by_lane("running")),
        ("jobs_held", "gauge", "Jobs that wait for an admin.", sum(now.held.values())),
        ("workers", "gauge", "Workers that are alive.", len(now.workers)),
        ("cores_needed", "gauge", "Cores that the recent load needs.", now.cores_needed),
        ("dead_letters", "gauge", "Jobs that the judge gave up on.", now.dead_letter_count),
        ("disk_free_bytes", "gauge", "Room on the data folder's disk.", now.disk_free_mib << 20),
        ("submissions_accepted_total", "counter", "Submissions taken in.", total["accepted"]),
        ("submissions_refused_total", "counter", "Submissions turned away.", total["refused"]),
        ("leases_reclaimed_total", "counter", "Jobs taken from a dead or silent worker.", total["reclaimed"]),
        (
            "wait_seconds",
            "summary",
            "From arrival to a worker.",
            {"_sum": total["wait_seconds"], "_count": total["started"]},
        ),
        (
            "judging_seconds",
            "summary",
            "From a worker to the result.",
            {"_sum": total["judging_seconds"], "_count": total["judged"]},
        ),
    ]
    for name, kind, meaning, values in metrics:
        yield f"# HELP judge_{name} {meaning}\n# TYPE judge_{name} {kind}\n"
        for suffix, value in (values if isinstance(values, dict) else {"": values}).items():
            yield f"judge_{name}{suffix} {value:.15g}\n"


async def _metrics(call: Call) -> web.Response:
    text = "".join(_lines(await status(call.daemon), call.daemon.meter))
    return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


ROUTES = (Route("GET", "/metrics", "admin", _metrics),)
