"""Submissions, their sources and their judgements."""

from fractions import Fraction
from typing import Literal

import msgspec
from msgspec import Struct

from judged.judging.results import Judgement, Verdict
from judged.schema.submissions import Lane, Mode
from judged.source import Source
from judged.store.database import Connection

State = Literal["queued", "running", "held", "dead", "done"]

# SQLite uses the index of unfinished jobs only when a query spells these out as the index does.
IN_STATE = "state != 'done' AND state = ?"
LANE = "iif(rejudge, 'rejudge', lane)"
# The state of one that no worker has or waits for. An IE is a dead letter until the jury deals with it.
SETTLED = "CASE WHEN verdict = 'IE' AND hand_run IS NULL AND NOT ignored THEN 'dead' ELSE 'done' END"


class Work(Struct, frozen=True, omit_defaults=True):
    """What was sent in to be judged."""

    source: Source
    input: bytes | None = None
    jury: bool = False  # judged as a jury solution of a package is


class Arrival(Struct, frozen=True, kw_only=True):
    """What is fixed when a submission arrives."""

    account: int
    problem: str
    version: int
    language: str
    mode: Mode = "submit"
    lane: Lane = "practice"
    owner: str
    contest: str | None = None
    team: str | None = None
    created_ms: int
    key: str | None = None
    request: bytes | None = None


class Submission(Arrival, frozen=True, kw_only=True):
    id: int
    ignored: int
    judged_run: int | None
    hand_run: int | None
    verdict: Verdict | None
    state: State
    rejudge: int | None
    queued_ms: int
    token: int
    attempts: int
    note: str | None
    reason: str | None


class StoredResult(Struct, frozen=True):
    judgement: Judgement
    version: int  # the number of the problem's version that gave it
    version_id: int


class BestResult(Struct, frozen=True):
    """The best that somebody has done on a problem."""

    accepted: bool
    score: float | None  # None: the problem is pass or fail, or nothing is judged yet
    max_score: float | None


class SubmissionFilter(Struct, frozen=True, kw_only=True):
    """Which submissions to list. Each field that is set must equal the column of its name."""

    account: int | None = None
    problem: str | None = None
    contest: str | None = None
    team: str | None = None
    language: str | None = None
    verdict: Verdict | None = None


_UNFINISHED = f"{IN_STATE} AND ? IN ('', contest)"
_LARGE_OUTPUT_BYTES = 64 << 10
_LARGE_OUTPUTS_KEPT = 10  # of one account, so that nobody fills the disk with them

_FIELDS = Submission.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM submissions"
_INSERT = (
    f"INSERT INTO submissions ({', '.join(Arrival.__struct_fields__)}, queued_ms)"
    f" VALUES ({'?, ' * len(Arrival.__struct_fields__)} ?)"
)


def add(db: Connection, arrival: Arrival, work: Work) -> int:
    """Stores a submission, which also queues it."""
    db.execute(_INSERT, (*msgspec.structs.astuple(arrival), arrival.created_ms))
    id = db.last_insert_rowid()
    db.execute("INSERT INTO sources VALUES (?, ?)", (id, msgspec.msgpack.encode(work)))
    return id


def select(db: Connection, where: str, *values: int | str) -> list[Submission]:
    rows = db.execute(f"{_SELECT} WHERE {where}", values)
    return [Submission(**dict(zip(_FIELDS, row, strict=True))) for row in rows]


def get(db: Connection, id: int) -> Submission | None:
    return next(iter(select(db, "id = ?", id)), None)


def with_key(db: Connection, account: int, key: str) -> Submission | None:
    return next(iter(select(db, "account = ? AND key = ?", account, key)), None)


def page(db: Connection, matching: SubmissionFilter, before: int | None, limit: int) -> list[Submission]:
    """The matching submissions, newest first."""
    wanted = {name: value for name, value in msgspec.structs.asdict(matching).items() if value is not None}
    # A team has fewer submissions than a problem, which SQLite cannot know; "+" keeps it off an index.
    where = "".join(f"{'+' * (name == 'problem' and 'team' in wanted)}{name} = ? AND " for name in wanted)
    return select(db, f"{where}id < ? ORDER BY id DESC LIMIT ?", *wanted.values(), before or 1 << 62, limit)


def unfinished(db: Connection, state: State, limit: int, contest: str | None = None) -> list[Submission]:
    """The jobs in one state, of one contest or of all: by lane, then oldest first."""
    return select(db, f"{_UNFINISHED} ORDER BY {LANE}, queued_ms LIMIT ?", state, contest or "", limit)


def count_unfinished(db: Connection, state: State, contest: str | None = None) -> int:
    return int(
        db.execute(f"SELECT count(*) FROM submissions WHERE {_UNFINISHED}", (state, contest or "")).get
    )


def best_results(db: Connection, account: int) -> dict[str, BestResult]:
    """The best result on each problem that the account, or a team of it, has tried."""
    rows = db.execute(
        """SELECT problem, verdict IS 'AC', exact_score, id FROM submissions
        WHERE (account = ?1 OR (contest, team) IN (SELECT contest, team FROM members WHERE account = ?1))
            AND mode = 'submit' AND NOT ignored""",
        (account,),
    )
    best: dict[str, tuple[Fraction, bool, int]] = {}
    for problem, accepted, score, id in rows:
        tried = Fraction(score or 0), bool(accepted), id
        best[problem] = max(tried, best.get(problem, tried))
    found = {}
    for problem, (_, accepted, id) in best.items():
        stored = result(db, submission) if (submission := get(db, id)) else None
        scores = (stored.judgement.score, stored.judgement.max_score) if stored else (None, None)
        found[problem] = BestResult(accepted, *scores)
    return found


def work(db: Connection, id: int) -> Work:
    body = db.execute("SELECT body FROM sources WHERE submission = ?", (id,)).get
    return msgspec.msgpack.decode(body, type=Work)


def result(db: Connection, submission: Submission) -> StoredResult | None:
    """The submission's current result."""
    row = db.execute(
        "SELECT judgements.body, number, version FROM judgements JOIN versions ON versions.id = version"
        " WHERE submission = ? AND run = ?",
        (submission.id, submission.hand_run or submission.judged_run),
    ).get
    return StoredResult(msgspec.msgpack.decode(row[0], type=Judgement), *row[1:]) if row else None


def append(db: Connection, id: int, version: int, judgement: Judgement, now_ms: int) -> int:
    """Adds a judgement without making it current. Returns its run number."""
    run: int = db.execute("SELECT coalesce(max(run), 0) + 1 FROM judgements WHERE submission = ?", (id,)).get
    scores = {group.name: group.exact_score for group in judgement.groups}
    db.execute(
        "INSERT INTO judgements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            id,
            run,
            version,
            judgement.toolchain,
            judgement.verdict,
            judgement.exact_score,
            msgspec.json.encode(scores).decode() if scores else None,
            now_ms,
            msgspec.msgpack.encode(msgspec.structs.replace(judgement, outputs={})),
        ),
    )
    for test, packed in judgement.outputs.items():
        db.execute("INSERT INTO outputs VALUES (?, ?, ?, ?)", (id, test, run, packed))
    if any(len(packed) > _LARGE_OUTPUT_BYTES for packed in judgement.outputs.values()):
        db.execute(
            """DELETE FROM outputs WHERE rowid IN (
                SELECT outputs.rowid FROM submissions JOIN outputs ON submission = id
                WHERE account = (SELECT account FROM submissions WHERE id = ?) AND length(body) > ?
                ORDER BY 1 DESC LIMIT -1 OFFSET ?)""",
            (id, _LARGE_OUTPUT_BYTES, _LARGE_OUTPUTS_KEPT),
        )
    return run


def output(db: Connection, submission: Submission, test: str) -> bytes | None:
    """What the program printed on a test that it failed, compressed with zlib, if that is still kept."""
    packed: bytes | None = db.execute(
        "SELECT body FROM outputs WHERE submission = ? AND test = ? AND run <= ? ORDER BY run DESC LIMIT 1",
        (submission.id, test, submission.judged_run),
    ).get
    return packed


def set_by_hand(db: Connection, submission: Submission, judgement: Judgement | None, now_ms: int) -> None:
    """Lays a judgement over whatever workers and rejudges find, now or later. None lifts it."""
    run = append(db, submission.id, submission.version, judgement, now_ms) if judgement else None
    db.execute("UPDATE submissions SET hand_run = ? WHERE id = ?", (run, submission.id))


def set_ignored(db: Connection, id: int, ignored: bool, reason: str) -> None:
    """Makes a submission count for nothing, or count again. That settles whether it is a dead letter."""
    db.execute(
        f"""UPDATE submissions SET ignored = :ignored, reason = :reason WHERE id = :id;
        UPDATE submissions SET state = {SETTLED}
        WHERE id = :id AND state IN ('done', 'dead') AND rejudge IS NULL""",
        {"id": id, "ignored": ignored, "reason": reason or None},
    )
