"""Submissions, their sources and their judgements."""

from typing import Literal

import msgspec
from msgspec import Struct

from judged.judging.results import Judgement, Verdict
from judged.source import Source
from judged.store.database import Connection

Mode = Literal["submit", "run"]
Lane = Literal["contest", "practice", "rejudge"]
State = Literal["queued", "running", "held", "dead", "done"]

# SQLite uses the index of unfinished jobs only when a query spells these out as the index does.
IN_STATE = "state != 'done' AND state = ?"
LANE = "iif(rejudge, 'rejudge', lane)"


class Work(Struct, frozen=True, omit_defaults=True):
    """What was sent in to be judged."""

    source: Source
    input: bytes | None = None
    jury: bool = False  # judged as a jury solution of a package is


class Entry(Struct, frozen=True, kw_only=True):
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


class Submission(Entry, frozen=True, kw_only=True):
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


class Result(Struct, frozen=True):
    judgement: Judgement
    version: int  # the number of the problem's version that gave it


class Filter(Struct, frozen=True, kw_only=True):
    """Each field that is set must equal the column of its name."""

    account: int | None = None
    problem: str | None = None
    contest: str | None = None
    team: str | None = None
    language: str | None = None
    verdict: Verdict | None = None


_FIELDS = Submission.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM submissions"
_INSERT = (
    f"INSERT INTO submissions ({', '.join(Entry.__struct_fields__)}, queued_ms)"
    f" VALUES ({'?, ' * len(Entry.__struct_fields__)} ?)"
)


def add(db: Connection, entry: Entry, work: Work) -> int:
    """Stores a submission, which also queues it."""
    db.execute(_INSERT, (*msgspec.structs.astuple(entry), entry.created_ms))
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


def page(db: Connection, matching: Filter, before: int | None, limit: int) -> list[Submission]:
    """Newest first."""
    wanted = {name: value for name, value in msgspec.structs.asdict(matching).items() if value is not None}
    # A team has fewer submissions than a problem, which SQLite cannot know; "+" keeps it off an index.
    where = "".join(f"{'+' * (name == 'problem' and 'team' in wanted)}{name} = ? AND " for name in wanted)
    return select(db, f"{where}id < ? ORDER BY id DESC LIMIT ?", *wanted.values(), before or 1 << 62, limit)


def unfinished(db: Connection, state: State, limit: int) -> list[Submission]:
    """By lane, then oldest first, as the index of unfinished jobs has them."""
    return select(db, f"{IN_STATE} ORDER BY {LANE}, queued_ms LIMIT ?", state, limit)


def practised(db: Connection, account: int) -> dict[str, bool]:
    """Whether the account has solved each problem that it has tried outside a contest."""
    rows = db.execute(
        """SELECT problem, max(verdict IS 'AC') FROM submissions
        WHERE account = ? AND contest IS NULL AND mode = 'submit' AND NOT ignored GROUP BY problem""",
        (account,),
    )
    return {problem: bool(solved) for problem, solved in rows}


def work(db: Connection, id: int) -> Work:
    body = db.execute("SELECT body FROM sources WHERE submission = ?", (id,)).get
    return msgspec.msgpack.decode(body, type=Work)


def result(db: Connection, submission: Submission) -> Result | None:
    """The current one."""
    row = db.execute(
        "SELECT judgements.body, number FROM judgements JOIN versions ON versions.id = version"
        " WHERE submission = ? AND run = ?",
        (submission.id, submission.hand_run or submission.judged_run),
    ).get
    return Result(msgspec.msgpack.decode(row[0], type=Judgement), row[1]) if row else None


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
            msgspec.msgpack.encode(judgement),
        ),
    )
    return run


def set_by_hand(db: Connection, submission: Submission, judgement: Judgement | None, now_ms: int) -> None:
    """Lays a judgement over whatever workers and rejudges find, now or later. None lifts it."""
    run = append(db, submission.id, submission.version, judgement, now_ms) if judgement else None
    db.execute("UPDATE submissions SET hand_run = ? WHERE id = ?", (run, submission.id))
