"""How the daemon is doing."""

from msgspec import Struct

from judged.schema.problems import WaitingPackage
from judged.schema.rejudges import OpenRejudge
from judged.schema.submissions import Lane


class LaneStatus(Struct, frozen=True):
    depth: int
    running: int
    oldest_seconds: float | None


class WorkerStatus(Struct, frozen=True):
    pid: int
    submission_id: int | None
    lane: Lane | None
    busy_seconds: float | None
    machine: str = "local"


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
    waiting: str | None = None  # why the queued jobs wait
    alerts: list[str] = []  # faults that need an admin
    rejudges: list[OpenRejudge]
    packages: list[WaitingPackage]
    languages_prepared: bool  # until then, builds may be slower
    disk_free_mib: int
    disk_full: bool


class ErrorReply(Struct, frozen=True):
    """The body of every answer whose status is 400 or more."""

    error: str
    message: str
