"""Contests, and the runs that count in them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from judged.contest.model import CLASS_LIST, Attempt, Contest
from judged.contest.problems import with_problem
from judged.judging.groups import best_score
from judged.packages.model import Problem
from judged.store.database import Connection

Cells = dict[str, list[Attempt]]  # a team's runs, by problem

_COUNTED = "contest = :contest AND team IS NOT NULL AND mode = 'submit' AND ignored = 0"
_PLAYED = f"SELECT body FROM contests WHERE id NOT LIKE '{CLASS_LIST}%'"  # see `store.courses`
_RUNS = f"""SELECT team, problem, id, created_ms - :start, verdict, exact_score, group_scores
    FROM submissions INDEXED BY submissions_that_count WHERE {_COUNTED} {{}}
    ORDER BY team, problem, created_ms, id"""


@lru_cache(maxsize=1024)
def _decode(body: str) -> Contest:
    return msgspec.json.decode(body, type=Contest)


@lru_cache(maxsize=4096)
def subtasks(group_scores: str) -> dict[str, str]:
    return msgspec.json.decode(group_scores, type=dict[str, str])


def get(db: Connection, id: str) -> Contest | None:
    body = db.execute(f"{_PLAYED} AND id = ?", (id,)).get
    return _decode(body) if body else None


def every(db: Connection) -> list[Contest]:
    return [_decode(body) for (body,) in db.execute(f"{_PLAYED} ORDER BY rowid")]


def holding(db: Connection, slug: str) -> list[Contest]:
    """The contests that list the problem or have set it aside."""
    rows = db.execute(
        "SELECT body FROM contest_problems JOIN contests ON id = contest WHERE slug = ?", (slug,)
    )
    return [_decode(body) for (body,) in rows]


def save(db: Connection, contest: Contest) -> None:
    db.execute(
        "INSERT INTO contests (id, body) VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
        (contest.id, msgspec.json.encode(contest).decode()),
    )
    db.execute("DELETE FROM contest_problems WHERE contest = ?", (contest.id,))
    db.executemany("INSERT INTO contest_problems VALUES (?, ?)", [(p.id, contest.id) for p in contest.held])


def delete_some(db: Connection, id: str, most: int = -1) -> int:
    """Deletes up to `most` of the contest's submissions, and returns how many."""
    some = "SELECT id FROM submissions WHERE contest = ? LIMIT ?"
    db.execute(f"DELETE FROM submissions WHERE id IN ({some})", (id, most))
    return db.changes()


def delete(db: Connection, id: str) -> None:
    """Deletes a contest with its teams and clarifications. Its submissions must have gone first."""
    db.execute("DELETE FROM contests WHERE id = ?", (id,))


def note_version(db: Connection, problem: Problem) -> list[str]:
    """Gives contests the title and full score of a problem that is being published. Returns those changed."""
    changed = []
    for contest in holding(db, problem.slug):
        most = 100 if not problem.scored else None if problem.minimise else best_score(problem.root)
        old = next(one for one in contest.held if one.id == problem.slug)
        new = replace(old, name=old.name or problem.title, max_score=None if most is None else str(most))
        if new != old:
            save(db, with_problem(contest, old, new))
            changed.append(contest.id)
    return changed


def toolchains(db: Connection, id: str) -> dict[str, str] | None:
    pinned = db.execute("SELECT toolchains FROM contests WHERE id = ?", (id,)).get
    return msgspec.json.decode(pinned, type=dict[str, str]) if pinned else None


def has_run(db: Connection, id: str) -> bool:
    """True if it has a submission or pinned toolchains, which it gets at its start."""
    query = f"""SELECT toolchains IS NOT NULL OR EXISTS (SELECT 1 FROM submissions WHERE {_COUNTED})
        FROM contests WHERE id = :contest"""
    return bool(db.execute(query, {"contest": id}).get)


def attempts(db: Connection, id: str, slug: str) -> int:
    """How many submissions teams have made to a problem, ignored ones included."""
    # The + keeps SQLite to the problem's index, or it would read the whole contest.
    query = """SELECT count(*) FROM submissions
        WHERE +contest = ? AND problem = ? AND team IS NOT NULL AND mode = 'submit'"""
    return int(db.execute(query, (id, slug)).get)


def pin(db: Connection, id: str, fingerprints: dict[str, str] | None) -> None:
    pinned = None if fingerprints is None else msgspec.json.encode(fingerprints).decode()
    db.execute("UPDATE contests SET toolchains = ? WHERE id = ?", (pinned, id))


def runs_by_team(
    db: Connection, contest: Contest, team: str | None = None, problem: str | None = None
) -> Iterator[tuple[str, Cells]]:
    """The runs that count, in the order of the teams' ids; or just one team's, on one problem."""
    query = _RUNS.format("AND team = :team AND problem = :problem" if team else "")
    values = {"contest": contest.id, "start": contest.start_ms or 0, "team": team, "problem": problem}
    last_team = last_problem = ""
    cells: Cells = {}
    for owner, slug, id, time_ms, verdict, score, groups in db.execute(query, values):
        if owner != last_team:
            if cells:
                yield last_team, cells
            last_team, last_problem, cells = owner, "", {}
        if slug != last_problem:
            last_problem = slug
            runs = cells[slug] = []
        runs.append(Attempt(id, time_ms, verdict, score, groups and subtasks(groups)))
    if cells:
        yield last_team, cells


def cells_of(db: Connection, ids: list[int]) -> list[tuple[str | None, str | None, str]]:
    """The contest, team and problem of each of these submissions that exists."""
    query = "SELECT contest, team, problem FROM submissions WHERE id IN (SELECT value FROM json_each(?))"
    return [(c, t, p) for c, t, p in db.execute(query, (msgspec.json.encode(ids).decode(),))]


class JudgedRun(NamedTuple):
    """What the jury's overview needs of a judged submission."""

    id: int
    team: str
    problem: str
    language: str
    created_ms: int
    verdict: str
    time_limit_ms: int  # of the version that judged it
    runtime_ms: int
    failed_case: str | None
    checker_failed: bool


class _CaseFlags(msgspec.Struct, gc=False):
    checker_failed: bool = False


class _JudgementFigures(msgspec.Struct):
    runtime_ms: int = 0
    failed_case: str | None = None
    cases: tuple[_CaseFlags, ...] = ()


def judged_runs(db: Connection, id: str) -> Iterator[JudgedRun]:
    """The teams' submissions that count and have a result, oldest first."""
    decode = msgspec.msgpack.Decoder(_JudgementFigures).decode
    for *facts, body in db.execute(
        """SELECT s.id, team, s.problem, language, s.created_ms, s.verdict, time_limit_ms, j.body
        FROM submissions AS s
        JOIN judgements AS j ON j.submission = s.id AND run = coalesce(hand_run, judged_run)
        JOIN versions ON versions.id = j.version
        WHERE contest = ? AND team IS NOT NULL AND mode = 'submit' AND ignored = 0 ORDER BY s.id""",
        (id,),
    ):
        figures = decode(body)
        slip = any(case.checker_failed for case in figures.cases)
        yield JudgedRun._make((*facts, figures.runtime_ms, figures.failed_case, slip))
