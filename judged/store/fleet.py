"""The machines that are invited to the fleet, the fleet's secrets, and what each result came from."""

from typing import Literal

from msgspec import Struct

from judged.store.database import Connection

Standing = Literal["serving", "draining", "revoked"]


class InvitedMachine(Struct, frozen=True):
    name: str
    password: str
    standing: Standing = "serving"
    accepted: int = 0  # whatever its speed


class FleetSecrets(Struct, frozen=True):
    password: str  # the daemon's own
    certificate: str
    key: str


class Provenance(Struct, frozen=True):
    """How a judgement came about."""

    workers: tuple[str, ...] = ()  # the machines whose results are in it; the last one gave it
    kept: bytes = b""  # those results by key, for a rejudge to reuse
    ran: int = 0  # tests
    reused: int = 0


def machines(db: Connection) -> dict[str, InvitedMachine]:
    rows = db.execute("SELECT name, password, standing, accepted FROM machines ORDER BY name")
    return {row[0]: InvitedMachine(*row) for row in rows}


def save(db: Connection, machine: InvitedMachine) -> None:
    values = machine.name, machine.password, machine.standing, machine.accepted
    db.execute("REPLACE INTO machines VALUES (?, ?, ?, ?)", values)


def secrets(db: Connection) -> FleetSecrets | None:
    row = db.execute("SELECT password, certificate, key FROM fleet").get
    return FleetSecrets(*row) if row else None


def save_secrets(db: Connection, made: FleetSecrets) -> None:
    db.execute("REPLACE INTO fleet VALUES (1, ?, ?, ?)", (made.password, made.certificate, made.key))


def reference_speed(db: Connection, contest: str) -> float | None:
    speed: float | None = db.execute("SELECT speed FROM reference_speeds WHERE contest = ?", (contest,)).get
    return speed


def pin_speed(db: Connection, contest: str, speed: float) -> None:
    db.execute("REPLACE INTO reference_speeds SELECT id, ? FROM contests WHERE id = ?", (speed, contest))


def note(db: Connection, submission: int, run: int, made: Provenance) -> None:
    workers = f",{','.join(made.workers)},"
    values = submission, run, workers, made.ran, made.reused, made.kept
    db.execute("INSERT INTO provenance VALUES (?, ?, ?, ?, ?, ?)", values)


def worker_of(db: Connection, submission: int, run: int | None) -> str | None:
    """The machine that gave a judgement."""
    workers = db.execute(
        "SELECT workers FROM provenance WHERE submission = ? AND run = ?", (submission, run)
    ).get
    return str(workers.split(",")[-2]) if workers else None


def reusable(db: Connection, submission: int, rejudge: int) -> Provenance | None:
    """What a rejudge may reuse: the results behind the submission's current judgement."""
    row = db.execute(
        """SELECT workers, kept FROM provenance
        WHERE submission = ?1 AND run = (SELECT judged_run FROM submissions WHERE id = ?1)
            AND NOT (SELECT fresh FROM rejudges WHERE id = ?2)""",
        (submission, rejudge),
    ).get
    return Provenance(tuple(row[0].strip(",").split(",")), row[1]) if row and row[1] else None


def distrust(db: Connection, name: str) -> None:
    """Lets no rejudge reuse a result that this machine had a part in."""
    db.execute("UPDATE provenance SET kept = x'' WHERE instr(workers, ?)", (f",{name},",))


def turnout(db: Connection, contest: str) -> tuple[int, int]:
    """How many teams a contest has, and how many submissions and sample runs so far."""
    count, sent = db.execute(
        """SELECT (SELECT count(*) FROM teams WHERE contest = ?1),
        (SELECT count(*) FROM submissions WHERE contest = ?1)""",
        (contest,),
    ).get
    return count, sent
